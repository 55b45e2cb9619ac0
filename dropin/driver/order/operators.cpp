// PyTorch's built-in operators run on the host, but count as work in their stream. These calls are private, and change
// together with ptxrun_exec/pytorch/streams.py.
#include <span>

#include "dropin/driver/memory.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/order/page_guards.h"
#include "dropin/driver/queues.h"

using namespace ptxrun::dropin;

namespace {

/// A strided tensor. Its sizes and strides are in bytes, and the first of its axes is contiguous.
struct TensorLayout {
  bool writes;
  CUdeviceptr address;
  uint64_t row_bytes;
  std::span<const uint64_t> axes;  ///< The count and the stride of each further one, the outermost first.
};

/// Each tensor is whether it is written, its address, the bytes in a row, the number of further axes, and those.
void for_each_tensor(std::span<const uint64_t> words, const auto& visit) {
  constexpr size_t kHeaderWords = 4;
  while (!words.empty()) {
    const TensorLayout tensor{words[0] != 0, words[1], words[2], words.subspan(kHeaderWords, 2 * words[3])};
    visit(tensor);
    words = words.subspan(kHeaderWords + tensor.axes.size());
  }
}

void note_rows(Accesses& accesses, const TensorLayout& tensor) {
  if (tensor.axes.empty()) return accesses.note(tensor.address, tensor.row_bytes, {.writes = tensor.writes});
  for (uint64_t i = 0; i < tensor.axes[0]; ++i)
    note_rows(accesses, {tensor.writes, tensor.address + i * tensor.axes[1], tensor.row_bytes, tensor.axes.subspan(2)});
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Until ptxrunNoteOperator, the host may access these allocations unchecked. Any other address is ignored.
CUresult ptxrunLendOperands(const uint64_t* addresses, size_t count) {
  return at_any_time([&] {
    pause_guard_updates();
    for (const CUdeviceptr address : std::span(addresses, count)) {
      if (const Allocation* const allocation =
              ptxrun::machine::is_device_address(address) ? nullptr : allocation_at(address))
        lift_guards(allocation->address, allocation->size);
    }
  });
}

/// The operator has used these tensors. With `waits`, it is one for which a GPU makes the host wait.
CUresult ptxrunNoteOperator(CUstream handle, const char* name, const char* place, const uint64_t* tensors, size_t words,
                            bool waits) {
  const CUresult result = after_init([&] {
    CUstream_st& stream = stream_of(handle);
    const CallSite::Scope no_site({});
    on_timeline(stream, [&] {
      Accesses accesses(name, place);
      for_each_tensor({tensors, words}, [&](const TensorLayout& tensor) { note_rows(accesses, tensor); });
      accesses.finish();
    })();
    if (waits) follow(stream);
  });
  at_any_time(resume_guard_updates);
  return result;
}

/// PyTorch gives out pinned memory again only after the copies that use it, which it has not heard of here.
CUresult ptxrunForgetPinned(CUdeviceptr address) {
  if (is_after_fork()) return CUDA_SUCCESS;
  return at_any_time([&] {
    if (const Allocation* const allocation = allocation_at(address)) forget_accesses(allocation->address);
  });
}
}
#pragma GCC visibility pop
