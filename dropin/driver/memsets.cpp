// The cuMemset calls. Each becomes a memset of a rectangle.
#include <algorithm>

#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/work.h"

namespace ptxrun::dropin {
namespace {

/// The bytes from the first that it writes to the last.
std::span<std::byte> span_of(const Memset& fill) {
  const Uint128 row = Uint128{fill.width} * fill.elementSize;
  const Uint128 size = Uint128{fill.height - 1} * fill.pitch + row;
  require(size <= INT64_MAX && fill.dst % fill.elementSize == 0);
  require(fill.height == 1 || (row <= fill.pitch && fill.pitch % fill.elementSize == 0));
  return {device_bytes(fill.dst, static_cast<size_t>(size)), static_cast<size_t>(size)};
}

/// With no stream, the call waits only where the program could see the memory change, or has asked it to.
template <class T>
CUresult fill_with(T value, CUdeviceptr to, size_t pitch, size_t width, size_t height,
                   std::optional<CUstream> order = {}) {
  return after_init([&] {
    CUstream_st& stream = stream_of(order.value_or(nullptr));
    if (width == 0 || height == 0) return;
    enqueue(stream, Memset{to, pitch, value, sizeof value, width, height});
    if (!order && (!machine::is_device_address(to) || has_synchronous_operations(to, *stream.context)))
      synchronize(stream);
  });
}

}  // namespace

void check(const Memset& fill) {
  require(fill.width > 0 && fill.height > 0 && fill.elementSize <= 4 && std::has_single_bit(fill.elementSize));
  require_writable(fill.dst, span_of(fill).size());
}

void perform(const Memset& fill) {
  std::byte* const start = span_of(fill).data();
  const size_t row_bytes = fill.width * fill.elementSize;
  Accesses accesses;
  for (size_t y = 0; y < fill.height; ++y) {
    accesses.note(fill.dst + y * fill.pitch, row_bytes, use_by_transfer(row_bytes * fill.height, true));
    std::byte* const row = start + y * fill.pitch;
    if (fill.elementSize == 1) std::memset(row, static_cast<uint8_t>(fill.value), fill.width);
    if (fill.elementSize == 2) std::fill_n(reinterpret_cast<uint16_t*>(row), fill.width, fill.value);
    if (fill.elementSize == 4) std::fill_n(reinterpret_cast<uint32_t*>(row), fill.width, fill.value);
    mark_written(fill.dst + y * fill.pitch, row_bytes);
  }
  accesses.finish();
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuMemsetD8(CUdeviceptr to, uint8_t value, size_t count) { return fill_with(value, to, 0, count, 1); }
CUresult cuMemsetD8Async(CUdeviceptr to, uint8_t value, size_t count, CUstream stream) {
  return fill_with(value, to, 0, count, 1, stream);
}
CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height) {
  return fill_with(value, to, pitch, width, height);
}
CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, uint8_t value, size_t width, size_t height, CUstream stream) {
  return fill_with(value, to, pitch, width, height, stream);
}

CUresult cuMemsetD16(CUdeviceptr to, uint16_t value, size_t count) { return fill_with(value, to, 0, count, 1); }
CUresult cuMemsetD16Async(CUdeviceptr to, uint16_t value, size_t count, CUstream stream) {
  return fill_with(value, to, 0, count, 1, stream);
}
CUresult cuMemsetD2D16(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height) {
  return fill_with(value, to, pitch, width, height);
}
CUresult cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, uint16_t value, size_t width, size_t height,
                            CUstream stream) {
  return fill_with(value, to, pitch, width, height, stream);
}

CUresult cuMemsetD32(CUdeviceptr to, uint32_t value, size_t count) { return fill_with(value, to, 0, count, 1); }
CUresult cuMemsetD32Async(CUdeviceptr to, uint32_t value, size_t count, CUstream stream) {
  return fill_with(value, to, 0, count, 1, stream);
}
CUresult cuMemsetD2D32(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height) {
  return fill_with(value, to, pitch, width, height);
}
CUresult cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, uint32_t value, size_t width, size_t height,
                            CUstream stream) {
  return fill_with(value, to, pitch, width, height, stream);
}
