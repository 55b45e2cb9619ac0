// Graphs that are captured from streams.
#include "fixtures.h"

namespace survey {
namespace {

constexpr auto kGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;

SECTION(capture) {
  enter();
  CUfunction append = function("append");
  const CUdeviceptr order = zeros("order");
  unsigned* pinned = pinned_zeros("pinned");
  CUstream origin = new_stream("origin");
  CUstream side = new_stream("side");
  CUevent fork = new_event("fork");
  CUevent join = new_event("join");
  SEE(cuStreamEndCapture(origin, out));
  SEE(cuStreamUpdateCaptureDependencies(origin, nullptr, nullptr, 0, 0));
  SEE(cuStreamGetCaptureInfo(origin, out, nullptr, nullptr, nullptr, nullptr, nullptr));
  SEE(cuStreamBeginCapture(nullptr, kGlobal));
  SEE(cuStreamBeginCapture(CU_STREAM_PER_THREAD, kGlobal));
  SEE(cuStreamEndCapture(CU_STREAM_PER_THREAD, out));
  int calls = 0;
  SEE(cuStreamBeginCapture(origin, kGlobal));
  SEE(run(append, order, 1, origin));
  SEE(cuEventRecord(fork, origin));
  SEE(cuStreamWaitEvent(side, fork, 0));
  SEE(cuStreamIsCapturing(side, out));
  SEE(run(append, order, 2, side));
  SEE(cuMemsetD32Async(order + 4, 5, 1, origin));
  SEE(cuEventRecord(join, side));
  SEE(cuStreamWaitEvent(origin, join, 0));
  SEE(cuStreamGetCaptureInfo(origin, sink, sink, sink, sink, sink, out));
  SEE(cuMemcpyDtoHAsync(pinned, order, 8, origin));
  SEE(cuLaunchHostFunc(origin, count_call, &calls));
  NEW(CUgraph, graph, cuStreamEndCapture(origin, &graph));
  SEE(cuStreamIsCapturing(side, out));
  SEE(outline(graph));
  SEE(words(order, 2));
  RANGE(time, 1, 2) SEE(launch_once(graph));
  SEE(pinned[0]);
  SEE(calls);
  SEE(cuEventQuery(join));
  SEE(cuEventSynchronize(join));
  SEE(cuEventElapsedTime(sink, fork, join));
  SEE(cuStreamWaitEvent(side, join, 0));
  SEE(cuStreamBeginCaptureToGraph(origin, graph, nullptr, nullptr, 0, kGlobal));
  SEE(run(append, order, 3, origin));
  SEE(cuStreamUpdateCaptureDependencies(origin, nullptr, nullptr, 0, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  SEE(run(append, order, 4, origin));
  SEE(cuStreamEndCapture(origin, out));
  SEE(outline(graph));
  EACH(side_has_work, false, true) {
    cuStreamBeginCapture(origin, kGlobal);
    cuEventRecord(fork, origin);
    cuStreamWaitEvent(side, fork, 0);
    if (side_has_work) run(append, order, 1, side);
    SEE(cuStreamEndCapture(origin, sink));
    SEE(cuStreamIsCapturing(origin, out));
    SEE(cuStreamIsCapturing(side, out));
  }
  EACH(ending, "the side stream") {
    cuStreamBeginCapture(origin, kGlobal);
    cuEventRecord(fork, origin);
    cuStreamWaitEvent(side, fork, 0);
    SEE(cuStreamEndCapture(side, sink));
    SEE(cuStreamIsCapturing(origin, out));
    SEE(cuStreamEndCapture(origin, sink));
  }
  EACH(merging, "two captures") {
    cuStreamBeginCapture(origin, kGlobal);
    cuStreamBeginCapture(side, kGlobal);
    cuEventRecord(fork, origin);
    SEE(cuStreamWaitEvent(side, fork, 0));
    SEE(cuStreamEndCapture(side, sink));
    SEE(cuStreamEndCapture(origin, sink));
  }
  EACH(after, "invalidation") {
    cuStreamBeginCapture(origin, kGlobal);
    SEE(cuStreamSynchronize(origin));
    SEE(run(append, order, 1, origin));
    SEE(cuEventRecord(fork, origin));
    SEE(cuStreamBeginCapture(origin, kGlobal));
    SEE(cuStreamEndCapture(origin, out));
    SEE(cuStreamSynchronize(origin));
  }
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  SEE(cuThreadExchangeStreamCaptureMode(&mode));
  SEE(mode);
  SEE(cuStreamBeginCapture(origin, kGlobal));
  SEE(cuMemAlloc(sink, 16));
  SEE(cuStreamEndCapture(origin, nullptr));
  SEE(cuThreadExchangeStreamCaptureMode(ref<CUstreamCaptureMode>(as{3})));
  SEE(cuStreamBeginCapture(side, as{3}));
}

// Makes a call during a capture of its own, and says what became of the capture.
template <class Call>
std::string during_capture(CUstream& stream, int flags, int mode, Call call) {
  cuStreamCreate(&stream, flags);
  cuStreamBeginCapture(stream, as{mode});
  std::string text = show(call());
  CUgraph graph{};
  const CUresult ended = cuStreamEndCapture(stream, &graph);
  text += "; " + (ended == CUDA_SUCCESS ? outline(graph) : show(ended));
  cuStreamDestroy(stream);
  return text;
}

template <class Call>
CUresult in_another_thread(Call call) {
  CUresult result{};
  std::thread([&] {
    cuCtxSetCurrent(primary);
    result = call();
  }).join();
  return result;
}

#define SEE_CAPTURED(...) SEE_AS(#__VA_ARGS__, during_capture(stream, flags, mode, [&] { return __VA_ARGS__; }))

SECTION(capture_rules) {
  enter();
  CUfunction store = function("store");
  const CUdeviceptr block = zeros("block");
  CUstream other = new_stream("other", CU_STREAM_NON_BLOCKING);
  CUevent earlier = new_event("earlier");
  CUevent event = new_event("event");
  cuEventRecord(earlier, other);
  SEE(cudaDeviceSynchronize());
  CUstream stream{};
  int flags = CU_STREAM_DEFAULT;
  RANGE(mode, 0, 2) {
    const CUdeviceptr doomed = zeros("doomed");
    SEE_CAPTURED(cuMemAlloc(sink, 16));
    SEE_CAPTURED(cuMemFree(doomed));
    SEE_CAPTURED(cuMemAllocHost(sink, 16));
    SEE_CAPTURED(cuCtxSynchronize());
    SEE_CAPTURED(cuStreamSynchronize(other));
    SEE_CAPTURED(cuStreamQuery(other));
    SEE_CAPTURED(cuEventQuery(earlier));
    SEE_CAPTURED(cuEventSynchronize(earlier));
    SEE_CAPTURED(cuMemAllocAsync(sink, 16, other));
    SEE_CAPTURED(in_another_thread([] { return cuMemAlloc(sink, 16); }));
    SEE_CAPTURED(in_another_thread([&] { return cuStreamEndCapture(stream, sink); }));
  }
  const int mode = kGlobal;
  EACH(blocking, false, true) {
    flags = blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    SEE_CAPTURED(run(store, block, 1, nullptr));
    SEE_CAPTURED(cuStreamIsCapturing(nullptr, sink));
    SEE_CAPTURED(cuStreamSynchronize(nullptr));
    SEE_CAPTURED(cuMemcpyHtoD(block, ramp(), 4));
    SEE_CAPTURED(cuMemsetD8(block, 0, 4));
    SEE_CAPTURED(cuCtxSynchronize());
  }
  SEE_CAPTURED(run(store, block, 1, other));
  SEE_CAPTURED(cuLaunchKernel(function("nothing"), 0, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
  SEE_CAPTURED(cuStreamBeginCapture(stream, kGlobal));
  SEE_CAPTURED(cuStreamQuery(stream));
  SEE_CAPTURED(cuStreamGetFlags(stream, sink));
  SEE_CAPTURED(cuStreamGetId(stream, sink));
  SEE_CAPTURED(cuStreamCreate(sink, 0));
  SEE_CAPTURED(cuEventCreate(sink, 0));
  SEE_CAPTURED(cuModuleLoadData(sink, kPtx));
  SEE_CAPTURED(cuMemGetInfo(sink, sink));
  SEE_CAPTURED(cuMemHostRegister(ramp() + 8192, 4096, 0));
  SEE_CAPTURED(cuStreamWaitEvent(stream, earlier, 0));
  SEE_CAPTURED(cuStreamWaitEvent(stream, event, 0));
  SEE_CAPTURED(cuStreamWaitEvent(stream, earlier, CU_EVENT_WAIT_EXTERNAL));
  SEE_CAPTURED(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
  SEE_CAPTURED(cuEventRecord(event, stream), cuEventQuery(event));
  SEE_CAPTURED(cuEventRecord(event, stream), cuStreamWaitEvent(nullptr, event, 0));
  SEE_CAPTURED(cuStreamAddCallback(stream, [](CUstream, CUresult, void*) {}, nullptr, 0));
  SEE_CAPTURED(cuStreamWriteValue32(stream, block, 1, 0));
  SEE_CAPTURED(cuMemcpyHtoDAsync(block, ramp(), 4, stream));
  SEE_CAPTURED(cuMemcpyDtoHAsync(ramp(), block, 4, stream));
  SEE_CAPTURED(cuMemcpyHtoDAsync(block, ramp(), 0, stream));
  SEE_CAPTURED(cuMemsetD8Async(block, 0, 0, stream));
  SEE_CAPTURED(cuMemsetD8Async(block, 0, 2000, stream));
  CUdeviceptr pooled = 0;
  SEE_CAPTURED(cuMemAllocAsync(&pooled, 16, stream), cuMemFreeAsync(pooled, stream));
  SEE_CAPTURED(cuMemFreeAsync(block, stream));
  SEE_CAPTURED(cudaMalloc(sink, 16));
  SEE_CAPTURED(cudaFree(nullptr));
  SEE_CAPTURED(cudaDeviceSynchronize());
  NEW(CUgraph, graph, cuGraphCreate(&graph, 0));
  NEW(CUgraphExec, exec, cuGraphInstantiate(&exec, graph, 0));
  SEE_CAPTURED(cuGraphInstantiate(sink, graph, 0));
  SEE_CAPTURED(cuGraphLaunch(exec, stream));
}

}  // namespace
}  // namespace survey
