// Adding work to a stream, and the kinds of work that need no file of their own.
#include "dropin/driver/work.h"

#include <atomic>

#include "dropin/driver/checks/launch_sites.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/graphs/capture.h"
#include "dropin/driver/launches.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/order/pending_work.h"

namespace ptxrun::dropin {
namespace {

using Operation = CUstreamBatchMemOpParams;

bool waits(const Operation& operation) {
  return operation.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 || operation.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}
bool writes(const Operation& operation) {
  return operation.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
         operation.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}
bool is_wide(const Operation& operation) {
  return operation.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
         operation.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

template <class Word>
std::atomic_ref<Word> word_at(CUdeviceptr address) {
  require(address % sizeof(Word) == 0);
  return std::atomic_ref(*reinterpret_cast<Word*>(device_bytes(address, sizeof(Word))));
}

template <class Word>
bool is_met(Word found, Word wanted, unsigned flags) {
  switch (flags & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_GEQ: return static_cast<std::make_signed_t<Word>>(found - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ: return found == wanted;
    case CU_STREAM_WAIT_VALUE_AND: return (found & wanted) != 0;
    default: return ~(found | wanted) != 0;
  }
}

/// Waits and writes have their members in the same places.
template <class Word>
void perform_on(const CUctx_st& context, const Operation& operation) {
  const CUdeviceptr address = operation.waitValue.address;
  const auto value = static_cast<Word>(operation.waitValue.value64);
  using sanitize::Reach;
  using enum sanitize::Use::Type;
  Accesses accesses;
  if (waits(operation)) {
    // The kernel that was to write the value may have faulted, and with --keep-going the context lives on.
    wait_until([&, watch = FailureWatch(context)] {
      return watch.has_failed() || context.unseen_error != CUDA_SUCCESS ||
             is_met(word_at<Word>(address).load(), value, operation.waitValue.flags);
    });
    accesses.note(address, sizeof(Word), {.type = kWait, .observes = true, .scope = Reach::kSystem});
  } else {
    accesses.note(address, sizeof(Word),
                  {.type = kFlag, .writes = true, .scope = Reach::kSystem, .release = Reach::kSystem});
    word_at<Word>(address) = value;
    mark_written(address, sizeof(Word));
  }
  accesses.finish();
}

void perform_all(const CUctx_st& context, const MemoryOperations& operations) {
  for (const Operation& operation : operations) {
    if (operation.operation == CU_STREAM_MEM_OP_BARRIER || context.sticky_error != CUDA_SUCCESS) continue;
    is_wide(operation) ? perform_on<uint64_t>(context, operation) : perform_on<uint32_t>(context, operation);
  }
}

CUresult enqueue_one(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address, uint64_t value,
                     unsigned flags) {
  Operation operation{};
  operation.operation = type;
  operation.waitValue.address = address;
  operation.waitValue.value64 = value;
  operation.waitValue.flags = flags;
  return cuStreamBatchMemOp(stream, 1, &operation, 0);
}

}  // namespace

void check(const HostCall& call) { require(call.fn != nullptr); }
void perform(const HostCall& call) {
  run_host_function([&] { call.fn(call.userData); });
}

void check(const MemoryOperations& operations) {
  constexpr size_t kMaxOperations = 256;
  require(operations.size() <= kMaxOperations);
  for (const Operation& operation : operations) {
    if (operation.operation == CU_STREAM_MEM_OP_BARRIER) continue;
    require(operation.operation != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES, CUDA_ERROR_NOT_SUPPORTED);
    require(waits(operation) || writes(operation));
    const unsigned flags = operation.waitValue.flags;
    require(waits(operation) ? (flags & ~CU_STREAM_WAIT_VALUE_FLUSH) <= CU_STREAM_WAIT_VALUE_NOR
                             : flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
    if (is_wide(operation)) word_at<uint64_t>(operation.waitValue.address);
    word_at<uint32_t>(operation.waitValue.address);
  }
}

void perform(CUctx_st& context, const Work& work) {
  if (std::holds_alternative<HostCall>(work)) flush_printed(context);
  if (context.sticky_error != CUDA_SUCCESS) return;
  std::visit(
      [&]<class Kind>(const Kind& each) {
        if constexpr (std::is_same_v<Kind, MemoryOperations>) {
          perform_all(context, each);
        } else if constexpr (std::is_same_v<Kind, KernelLaunch>) {
          const NodeScope scope(each.node_site);
          perform(each);
        } else {
          perform(each);
        }
      },
      work);
}

void enqueue(CUstream_st& stream, Work work) {
  if (is_capturing(stream)) return capture(stream, std::move(work));
  std::visit([](const auto& each) { check(each); }, work);
  const auto* const launch = std::get_if<KernelLaunch>(&work);
  const bool never_waits = launch != nullptr
                               ? can_run_in_call(*launch)
                               : std::holds_alternative<Copy>(work) || std::holds_alternative<Memset>(work);
  std::shared_ptr<PendingWork> pending = PendingWork::make();
  if (pending != nullptr) pending->add(work);
  (never_waits ? submit_nonblocking : submit)(
      stream, [context = stream.context, work = std::move(work), pending = std::move(pending)]() mutable {
        const auto until_done = std::move(pending);
        perform(*context, work);
      });
}

void take_turn(CUstream_st& stream) {
  if (!is_capturing(stream)) submit_nonblocking(stream, [] {});
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return after_init([&] { enqueue(stream_of(stream), HostCall{function, data}); });
}

// Unlike a host function, it is called after a fault too.
CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void* data, unsigned flags) {
  return after_init([&] {
    CUstream_st& stream = stream_of(handle);
    require(callback != nullptr && flags == 0);
    forbid_in_capture(stream);
    submit(stream, [=, context = stream.context] {
      flush_printed(*context);
      run_host_function([&, status = context->sticky_error] { callback(handle, status, data); });
    });
  });
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* operations, unsigned flags) {
  return after_init([&] {
    require(flags == 0 && operations != nullptr);
    enqueue(stream_of(stream), MemoryOperations(operations, operations + count));
  });
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return enqueue_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}
CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return enqueue_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return enqueue_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}
CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return enqueue_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}
