// What the survey does not ask of graphs: branches that wait, their memory in copies, and calls of earlier releases.
#include <cuda.h>

#include <fstream>
#include <iterator>
#include <string>

#include "tests/dropin/programs/expect.cuh"

namespace {

__managed__ int digits;
__managed__ volatile int flag;
cudaStream_t stream, side;

__global__ void append(int digit) { digits = digits * 10 + digit; }
__global__ void raise_flag() { flag = 1; }
__global__ void await_flag() {
  while (flag == 0) continue;
}

template <class Work>
cudaGraph_t captured(const Work& work) {
  cudaGraph_t graph;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

cudaGraph_t appending(int digit) {
  return captured([&] { append<<<1, 1, 0, stream>>>(digit); });
}

cudaGraphExec_t instance_of(cudaGraph_t graph) {
  cudaGraphExec_t instance;
  EXPECT_OK(cudaGraphInstantiate(&instance, graph));
  return instance;
}

int digits_after(cudaGraphExec_t instance) {
  digits = flag = 0;
  EXPECT_OK(cudaGraphLaunch(instance, stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  return digits;
}

void order(cudaStream_t first, cudaStream_t then) {
  cudaEvent_t event;
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(cudaEventRecord(event, first));
  EXPECT_OK(cudaStreamWaitEvent(then, event));
  EXPECT_OK(cudaEventDestroy(event));
}

void a_later_branch_releases_an_earlier_one() {
  const cudaGraph_t graph = captured([] {
    order(stream, side);
    await_flag<<<1, 1, 0, stream>>>();
    append<<<1, 1, 0, stream>>>(2);
    append<<<1, 1, 0, side>>>(1);
    raise_flag<<<1, 1, 0, side>>>();
    order(side, stream);
    append<<<1, 1, 0, stream>>>(3);
  });
  EXPECT(digits_after(instance_of(graph)) == 123);
}

void launches_take_turns_and_keep_their_parameters() {
  const auto waiting_to_append = [](int digit) {
    return captured([&] {
      await_flag<<<1, 1, 0, stream>>>();
      append<<<1, 1, 0, stream>>>(digit);
    });
  };
  const cudaGraphExec_t instance = instance_of(waiting_to_append(1));
  digits = flag = 0;
  EXPECT_OK(cudaGraphLaunch(instance, stream));
  cudaGraphExecUpdateResultInfo report;
  EXPECT_OK(cudaGraphExecUpdate(instance, waiting_to_append(2), &report));
  EXPECT_OK(cudaGraphLaunch(instance, side));
  EXPECT_OK(cudaGraphExecDestroy(instance));
  flag = 1;
  EXPECT_OK(cudaStreamSynchronize(side));
  EXPECT(digits == 12);
}

void an_event_node_orders_another_stream() {
  cudaEvent_t event;
  EXPECT_OK(cudaEventCreate(&event));
  const cudaGraphExec_t instance = instance_of(captured([&] {
    await_flag<<<1, 1, 0, stream>>>();
    append<<<1, 1, 0, stream>>>(1);
    EXPECT_OK(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
  }));
  digits = flag = 0;
  EXPECT_OK(cudaGraphLaunch(instance, stream));
  EXPECT(cudaEventQuery(event) == cudaErrorNotReady);
  EXPECT_OK(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(2);
  flag = 1;
  EXPECT_OK(cudaStreamSynchronize(side));
  EXPECT(digits == 12);
}

void memory_passes_through_copies_and_outlives_its_graph() {
  int* scratch;
  int* kept;
  const cudaGraph_t graph = captured([&] {
    EXPECT_OK(cudaMallocAsync(&scratch, sizeof(int), stream));
    EXPECT_OK(cudaMallocAsync(&kept, sizeof(int), stream));
    EXPECT_OK(cudaMemsetAsync(scratch, 7, sizeof(int), stream));
    EXPECT_OK(cudaMemcpyAsync(kept, scratch, sizeof(int), cudaMemcpyDefault, stream));
    EXPECT_OK(cudaFreeAsync(scratch, stream));
  });
  const cudaGraphExec_t instance = instance_of(graph);
  EXPECT_OK(cudaGraphLaunch(instance, stream));
  EXPECT_OK(cudaGraphExecDestroy(instance));
  EXPECT_OK(cudaGraphDestroy(graph));
  int value = 0;
  EXPECT_OK(cudaMemcpy(&value, kept, sizeof value, cudaMemcpyDefault));
  EXPECT(value == 0x07070707);
  EXPECT_OK(cudaFree(kept));
}

void a_child_is_updated_and_printed() {
  cudaGraph_t parent;
  cudaGraphNode_t first, second;
  EXPECT_OK(cudaGraphCreate(&parent, 0));
  EXPECT_OK(cudaGraphAddChildGraphNode(&first, parent, nullptr, 0, appending(1)));
  EXPECT_OK(cudaGraphAddChildGraphNode(&second, parent, &first, 1, appending(2)));
  const cudaGraphExec_t instance = instance_of(parent);
  EXPECT_OK(cudaGraphExecChildGraphNodeSetParams(instance, first, appending(3)));
  EXPECT_ERROR(cudaErrorInvalidValue, cudaGraphExecChildGraphNodeSetParams(instance, second, parent));
  EXPECT(digits_after(instance) == 32);

  EXPECT_OK(cudaGraphDebugDotPrint(parent, "graphs.dot", cudaGraphDebugDotFlagsVerbose));
  const std::string text(std::istreambuf_iterator<char>(std::ifstream("graphs.dot").rdbuf()), {});
  EXPECT(text.find("digraph") == 0 && text.find("append") != text.npos && text.find(" -> ") != text.npos);
}

template <class... Arguments>
CUresult call_as_in_cuda_11(const char* name, Arguments... arguments) {
  void* function;
  EXPECT_OK(cudaGetDriverEntryPointByVersion(name, &function, 11000, cudaEnableDefault));
  return reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...);
}

void earlier_versions() {
  int digit = 4;
  void* arguments[] = {&digit};
  CUDA_KERNEL_NODE_PARAMS_v1 kernel{nullptr, 1, 1, 1, 1, 1, 1, 0, arguments, nullptr};
  EXPECT_OK(cudaGetFuncBySymbol(&kernel.func, reinterpret_cast<void*>(append)));
  const cudaGraph_t graph = appending(1);
  CUgraphNode first, second;
  size_t count = 1;
  EXPECT_OK(cudaGraphGetNodes(graph, &first, &count));
  EXPECT(call_as_in_cuda_11("cuGraphAddKernelNode", &second, graph, &first, count, &kernel) == CUDA_SUCCESS);
  CUgraphExec instance;
  EXPECT(call_as_in_cuda_11("cuGraphInstantiate", &instance, graph, nullptr, nullptr, size_t{0}) == CUDA_SUCCESS);
  EXPECT(digits_after(instance) == 14);
  digit = 5;
  EXPECT(call_as_in_cuda_11("cuGraphExecKernelNodeSetParams", instance, first, &kernel) == CUDA_SUCCESS);
  EXPECT(digits_after(instance) == 54);
}

}  // namespace

int main() {
  EXPECT_OK(cudaStreamCreate(&stream));
  EXPECT_OK(cudaStreamCreate(&side));
  a_later_branch_releases_an_earlier_one();
  launches_take_turns_and_keep_their_parameters();
  an_event_node_orders_another_stream();
  memory_passes_through_copies_and_outlives_its_graph();
  a_child_is_updated_and_printed();
  earlier_versions();
}
