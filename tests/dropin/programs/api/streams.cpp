// Streams, events, the order of work, and what a fault leaves behind.
#include "fixtures.h"

namespace survey {
namespace {

SECTION(streams) {
  enter();
  RANGE(flags, 1, 2) SEE(cuStreamCreate(sink, flags));
  EACH(priority, -100, -2, 0, 100) {
    NEW(CUstream, created, cuStreamCreateWithPriority(&created, CU_STREAM_NON_BLOCKING, priority));
    SEE(cuStreamGetPriority(created, out));
    SEE(cuStreamGetFlags(created, out));
  }
  CUstream own = new_stream("own");
  give_name("legacy", address(CU_STREAM_LEGACY));
  give_name("per thread", address(CU_STREAM_PER_THREAD));
  const auto id = [](CUstream stream) {
    unsigned long long number = 0;
    cuStreamGetId(stream, &number);
    return number;
  };
  EACH(stream, own, CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD) {
    SEE(cuStreamGetFlags(stream, out));
    SEE(cuStreamGetPriority(stream, out));
    SEE(cuStreamGetCtx(stream, out));
    SEE(cuStreamGetDevice(stream, out));
    SEE(id(stream) == id(nullptr));
    SEE(cuStreamSynchronize(stream));
    SEE(cuStreamQuery(stream));
  }
  const auto first_word = [] { return reinterpret_cast<CUstreamAttrValue*>(out_as<int>()); };
  EACH(attribute, 1, 2, 3, 4, 8, 9, 10, 99) SEE(cuStreamGetAttribute(own, as{attribute}, first_word()));
  EACH(attribute, 2, 3, 8, 10) EACH(number, 9, -1, 1) {
    CUstreamAttrValue value{};
    value.priority = number;
    SEE(cuStreamSetAttribute(own, as{attribute}, &value));
    SEE(cuStreamGetAttribute(own, as{attribute}, first_word()));
  }
  CUstream copy = new_stream("copy");
  SEE(cuStreamCopyAttributes(copy, own));
  SEE(cuStreamGetAttribute(copy, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, first_word()));
  const CUdeviceptr cells = zeros("cells");
  CUstreamAttrValue window{};
  window.accessPolicyWindow = {pointer(cells), 1024, 0.5f, CU_ACCESS_PROPERTY_NORMAL, CU_ACCESS_PROPERTY_STREAMING};
  EACH(ratio, 0.5f, 2.0f) {
    window.accessPolicyWindow.hitRatio = ratio;
    SEE(cuStreamSetAttribute(copy, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &window));
  }
  SEE(cuStreamWriteValue32(own, cells, 6, 0));
  SEE(cuStreamWriteValue64(own, cells + 8, 0x100000002, 0));
  SEE(cuStreamWriteValue32(own, cells, 6, 0x100));
  RANGE(condition, 0, 3) SEE(cuStreamWaitValue32(own, cells, 6, condition));
  CUstreamBatchMemOpParams batch[2] = {};
  batch[0].writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, cells + 4, {5}, 0, 0};
  batch[1].waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, cells + 4, {5}, CU_STREAM_WAIT_VALUE_EQ, 0};
  EACH(count, 0, 2) SEE(cuStreamBatchMemOp(own, count, batch, 0));
  SEE(cuStreamBatchMemOp(own, 2, batch, 1));
  SEE(words(cells, 4));
  static int calls = 0;
  static CUresult inside[2] = {};
  static CUstream given = nullptr;
  const CUstreamCallback callback = [](CUstream stream, CUresult status, void*) {
    given = stream;
    inside[0] = status;
    inside[1] = cuStreamQuery(stream);
  };
  SEE(cuLaunchHostFunc(own, count_call, &calls));
  SEE(cuStreamAddCallback(own, callback, nullptr, 1));
  SEE(cuStreamAddCallback(own, callback, nullptr, 0));
  SEE(cuStreamSynchronize(own));
  SEE(calls);
  SEE(given);
  SEE(inside);
  EACH(stream, own, CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD) SEE(cuStreamDestroy(stream));
  SEE(cuStreamCreate(nullptr, 0));
  SEE(cuStreamAddCallback(copy, nullptr, nullptr, 0));
  SEE(cuLaunchHostFunc(copy, nullptr, nullptr));
  SEE(cuCtxSynchronize());
  give_name("pageable", address(ramp()));
  EACH(target, pointer(cells + 1), pointer(cells + 20), static_cast<void*>(ramp()), pointer(0)) {
    SEE(cuStreamWriteValue64(copy, address(target), 6, 0));
    SEE(cuCtxSynchronize());
  }
}

SECTION(stream_order) {
  enter();
  CUfunction append = function("append");
  const CUdeviceptr order = zeros("order");
  CUstream blocking = new_stream("blocking");
  CUstream free_running = new_stream("free running", CU_STREAM_NON_BLOCKING);
  give_name("legacy", address(CU_STREAM_LEGACY));
  give_name("per thread", address(CU_STREAM_PER_THREAD));
  const auto streams = {blocking, free_running, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
  for (CUstream stream : streams) run(append, order, 0, stream);
  SEE(words(order));
  for (CUstream held : streams) LABELLED(held) {
      for (CUstream stream : streams) LABELLED(stream) {
          const Hold hold(held);
          SEE(cuStreamQuery(stream));
        }
    }
  // The digits are 12 where the second launch waits for the held one, and 21 where it does not.
  for (CUstream held : streams) LABELLED(held) {
      for (CUstream stream : streams) LABELLED(stream) {
          if (stream == held) continue;
          cuMemsetD32(order, 0, 1);
          cuCtxSynchronize();
          Hold hold(held, 500);
          run(append, order, 1, held);
          run(append, order, 2, stream);
          cuStreamSynchronize(stream);
          hold.release();
          SEE(words(order));
        }
    }
}

// Which calls wait for the work that came before them.
SECTION(stream_waits) {
  enter();
  const CUdeviceptr a = zeros("a");
  const CUdeviceptr b = zeros("b");
  unsigned* pinned = pinned_zeros("pinned");
  unsigned char* pageable = ramp();
  CUstream stream = new_stream("stream");
  const auto waits = [&](auto call) {
    const Hold hold(stream, 500);
    const CUresult result = call();
    return show(result) + (hold.expired() ? ", waited" : ", did not wait");
  };
  cuMemcpyHtoD(a, pageable, 4);
  cuMemcpyDtoD(b, a, 4);
#define SEE_WAIT(call) see(#call, waits([&] { return call; }))
  SEE_WAIT(cuMemcpyHtoD(a, pageable, 4));
  SEE_WAIT(cuMemcpyHtoD(a, pinned, 4));
  SEE_WAIT(cuMemcpyDtoD(b, a, 4));
  SEE_WAIT(cuMemsetD8(a, 0, 4));
  SEE_WAIT(cuMemsetD8(address(pinned), 0, 4));
  SEE_WAIT(cuMemcpyHtoDAsync(a, pageable, 4, stream));
  SEE_WAIT(cuMemcpyDtoHAsync(pageable, a, 4, stream));
  SEE_WAIT(cuMemcpyDtoHAsync(pinned, a, 4, stream));
  SEE_WAIT(cuMemAlloc(sink, 16));
  SEE_WAIT(cuMemFree(b));
  SEE_WAIT(cuMemFreeHost(pinned));
  SEE_WAIT(cuStreamDestroy(stream));
}

SECTION(events) {
  enter();
  SEE(cudaFree(nullptr));
  RANGE(flags, 1, 8) SEE(cuEventCreate(sink, flags));
  CUevent start = new_event("start");
  CUevent stop = new_event("stop");
  CUevent untimed = new_event("untimed", CU_EVENT_DISABLE_TIMING);
  CUstream stream = new_stream("stream");
  CUstream follower = new_stream("follower");
  SEE(cuEventQuery(start));
  SEE(cuEventSynchronize(start));
  SEE(cuEventElapsedTime(sink, start, stop));
  RANGE(flags, 0, 2) SEE(cuStreamWaitEvent(stream, start, flags));
  RANGE(flags, 0, 2) SEE(cuEventRecordWithFlags(start, stream, flags));
  SEE(cuEventSynchronize(start));
  SEE(cuEventElapsedTime(out, start, start));
  SEE(cuEventElapsedTime(sink, start, stop));
  {
    const Hold hold(stream);
    SEE(cuEventRecord(stop, stream));
    SEE(cuEventRecord(untimed, stream));
    SEE(cuEventQuery(stop));
    SEE(cuEventElapsedTime(sink, start, stop));
    SEE(cuEventElapsedTime(sink, start, untimed));
    SEE(cuStreamWaitEvent(follower, stop, 0));
    SEE(cuStreamQuery(follower));
    CUevent doomed = new_event("doomed");
    SEE(cuCtxRecordEvent(primary, doomed));
    SEE(cuEventQuery(doomed));
    SEE(cuEventDestroy(doomed));
    SEE(cudaStreamQuery(stream));
    SEE(cudaEventQuery(stop));
    SEE(cudaEventElapsedTime(sink, start, stop));
    SEE(cudaGetLastError());
    SEE(hold.expired());
  }
  SEE(cuEventQuery(stop));
  float time = 0;
  SEE(cuEventElapsedTime(&time, stop, start));
  SEE(time < 0);
  SEE(cuEventElapsedTime(sink, start, untimed));
  SEE(cuCtxWaitEvent(primary, stop));
  SEE(cuEventRecord(nullptr, stream));
  SEE(cuEventQuery(nullptr));
  SEE(cuEventSynchronize(nullptr));
  SEE(cuEventDestroy(nullptr));
  SEE(cuStreamWaitEvent(stream, nullptr, 0));
  SEE(cuEventElapsedTime(sink, nullptr, stop));
  SEE(cuEventElapsedTime(nullptr, start, stop));
  SEE(cuEventCreate(nullptr, 0));
}

const char* const kFaultsPtx = R"(
.extern .func __assertfail(.param .u64 text, .param .u64 file, .param .u32 line, .param .u64 in, .param .u64 size);
.global .b8 word[2] = {120, 0};
.entry trapping(.param .u64 at, .param .u32 number) { trap; }
.entry asserting(.param .u64 at, .param .u32 number) {
  .reg .u64 w; cvta.global.u64 w, word;
  call __assertfail, (w, w, 1, w, 1);
  ret;
})";

// Runs a kernel that faults, and returns the memory that it was given.
CUdeviceptr fault(CUfunction kernel, long offset) {
  const CUdeviceptr block = zeros("block");
  SEE(run(kernel, offset < 0 ? 8 : block + offset, 1));
  SEE(cuCtxSynchronize());
  SEE(cuMemAlloc(sink, 16));
  SEE(cudaDeviceSynchronize());
  RANGE(time, 1, 2) SEE(cudaGetLastError());
  return block;
}

SECTION(fault_address) {
  enter();
  SEE(cudaFree(nullptr));
  CUstream stream = new_stream("stream");
  CUevent event = new_event("event");
  CUfunction store = function("store");
  unsigned* pinned = pinned_zeros("pinned");
  const CUdeviceptr block = fault(store, -1);
  SEE(cuInit(0));
  SEE(cuDeviceGetAttribute(out, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0));
  SEE(cuDevicePrimaryCtxGetState(0, sink, out));
  SEE(cuCtxGetCurrent(out));
  SEE(cuCtxGetDevice(out));
  SEE(cuCtxGetFlags(sink));
  SEE(cuCtxGetLimit(out, CU_LIMIT_STACK_SIZE));
  SEE(cuCtxPushCurrent(primary));
  SEE(cuCtxPopCurrent(out));
  SEE(cuMemGetInfo(sink, sink));
  SEE(cuMemAlloc(sink, 0));
  SEE(cuMemAllocHost(sink, 16));
  SEE(cuMemcpyDtoH(sink, block, 4));
  SEE(cuMemsetD8(block, 0, 4));
  SEE(cuMemGetAddressRange(sink, out, block));
  SEE(cuPointerGetAttribute(out_as<int>(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, block));
  SEE(cuModuleLoadData(sink, kPtx));
  SEE(cuFuncGetAttribute(sink, CU_FUNC_ATTRIBUTE_NUM_REGS, store));
  SEE(run(store, block, 1));
  SEE(cuStreamCreate(sink, 0));
  SEE(cuStreamQuery(stream));
  SEE(cuStreamGetFlags(stream, out));
  SEE(cuEventCreate(sink, 0));
  SEE(cuEventQuery(event));
  SEE(cuEventRecord(event, stream));
  SEE(cuGraphCreate(sink, 0));
  SEE(cuEventDestroy(event));
  SEE(cuStreamDestroy(stream));
  SEE(cuMemFree(block));
  SEE(cuMemFreeHost(pinned));
  SEE(cudaGetDevice(out));
  SEE(cudaGetDeviceProperties(sink, 0));
  SEE(cudaSetDevice(0));
  SEE(cudaMalloc(sink, 16));
  SEE(cudaFree(nullptr));
  SEE(cudaPeekAtLastError());
  SEE(cudaDeviceReset());
  SEE(cudaGetLastError());
  EACH(after, "a reset") SEE(cudaMalloc(sink, 16));
}

SECTION(fault_alignment) {
  enter();
  fault(function("store"), 2);
  SEE(cuCtxCreate(sink, nullptr, 0, 0));
  SEE(cuMemAlloc(sink, 16));
}

SECTION(fault_trap) {
  enter();
  fault(function("trapping", load(ptx_with(kFaultsPtx))), 0);
}

SECTION(fault_assert) {
  enter();
  fault(function("asserting", load(ptx_with(kFaultsPtx))), 0);
}

}  // namespace
}  // namespace survey
