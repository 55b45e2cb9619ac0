// What PyTorch's built-in operators need in order to work on device memory from the host, in stream order.
#include <algorithm>

#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/tensors.h"

using namespace ptxrun::dropin;

CUresult ptxrunBeginOperator(CUstream handle) {
  return after_init([&] {
    CUstream_st& stream = stream_of(handle);
    exchange().is_capturing = is_capturing(stream) ? 1 : 0;
    if (exchange().is_capturing == 0 && !is_ready(stream)) {
      take_turn(stream);
      wait_for({StreamMarker(stream)});
      require_no_fault(*stream.context);
    }
    collect_releases();
  });
}

CUresult ptxrunCaptureOperator(CUstream stream, CUhostFn run, uint64_t id) {
  return after_init([&] {
    auto* const argument = std::bit_cast<void*>(id);
    const std::shared_ptr<void> life(argument, [id](void*) { report_release(id); });
    enqueue(stream_of(stream), HostCall{run, argument});
    keep_for_captures(life);
  });
}

CUresult ptxrunLocate(CUdeviceptr address, size_t size) {
  return after_init([&] {
    exchange().located = std::bit_cast<uint64_t>(device_bytes(address, size));
    exchange().whole_size = watch_tensor(address);
    // Operators then do not say what they write, and a captured case must not take it for unwritten.
    if (!is_sanitizing()) mark_written(address, size);
  });
}

CUresult ptxrunGetUnwritten(CUdeviceptr address, size_t size, bool* flags, bool* has_any) {
  return after_init([&] {
    device_bytes(address, size);
    give(has_any, false);
    if (flags != nullptr) std::fill_n(flags, size, false);
    for_each_unwritten(address, size, [&](uint64_t offset, uint64_t count) {
      *has_any = true;
      if (flags != nullptr) std::fill_n(flags + offset, count, true);
    });
  });
}

CUresult ptxrunSetUnwritten(CUdeviceptr address, size_t size, const bool* flags, CUdeviceptr source) {
  return after_init([&] {
    device_bytes(address, size);
    flags != nullptr ? inherit_unwritten(address, {flags, size}, source) : mark_written(address, size);
  });
}

CUresult ptxrunReportUnwritten(const char* what, CUdeviceptr address) {
  return after_init([&] { report_unwritten(what, address); });
}
