// Graphs, their executable forms, and user objects.
#include "dropin/runtime/call.h"

using namespace ptxrun::runtime;

PTXRUN_FORWARD(cudaGraphCreate, cuGraphCreate);
PTXRUN_FORWARD(cudaGraphClone, cuGraphClone);
PTXRUN_FORWARD(cudaGraphDestroy, cuGraphDestroy);
PTXRUN_FORWARD(cudaGraphDebugDotPrint, cuGraphDebugDotPrint);
PTXRUN_FORWARD(cudaGraphGetNodes, cuGraphGetNodes);
PTXRUN_FORWARD(cudaGraphGetRootNodes, cuGraphGetRootNodes);
PTXRUN_FORWARD(cudaGraphDestroyNode, cuGraphDestroyNode);
PTXRUN_FORWARD(cudaGraphNodeFindInClone, cuGraphNodeFindInClone);
PTXRUN_FORWARD(cudaGraphNodeGetType, cuGraphNodeGetType);

PTXRUN_FORWARD(cudaGraphInstantiate, cuGraphInstantiateWithFlags);
PTXRUN_FORWARD(cudaGraphInstantiateWithFlags, cuGraphInstantiateWithFlags);
PTXRUN_FORWARD(cudaGraphExecGetFlags, cuGraphExecGetFlags);
PTXRUN_FORWARD(cudaGraphExecUpdate, cuGraphExecUpdate);
PTXRUN_FORWARD(cudaGraphExecDestroy, cuGraphExecDestroy);
PTXRUN_FORWARD(cudaGraphNodeGetEnabled, cuGraphNodeGetEnabled);
PTXRUN_FORWARD(cudaGraphNodeSetEnabled, cuGraphNodeSetEnabled);
PTXRUN_FORWARD(cudaGraphUpload, cuGraphUpload);
PTXRUN_FORWARD(cudaGraphLaunch, cuGraphLaunch);

PTXRUN_FORWARD(cudaDeviceGetGraphMemAttribute, cuDeviceGetGraphMemAttribute);
PTXRUN_FORWARD(cudaDeviceSetGraphMemAttribute, cuDeviceSetGraphMemAttribute);
PTXRUN_FORWARD(cudaDeviceGraphMemTrim, cuDeviceGraphMemTrim);

PTXRUN_FORWARD(cudaUserObjectCreate, cuUserObjectCreate);
PTXRUN_FORWARD(cudaUserObjectRetain, cuUserObjectRetain);
PTXRUN_FORWARD(cudaUserObjectRelease, cuUserObjectRelease);
PTXRUN_FORWARD(cudaGraphRetainUserObject, cuGraphRetainUserObject);
PTXRUN_FORWARD(cudaGraphReleaseUserObject, cuGraphReleaseUserObject);

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* executable, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  return call([&] {
    auto ours = as<CUDA_GRAPH_INSTANTIATE_PARAMS>(required(parameters));
    ours.hUploadStream = as<CUstream>(parameters->uploadStream);
    const CUresult result = cuGraphInstantiateWithParams(executable, graph, &ours);
    parameters->errNode_out = ours.hErrNode_out;
    parameters->result_out = as<cudaGraphInstantiateResult>(ours.result_out);
    check(result);
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned default_value, unsigned flags) {
  return call(
      [&] { driver(cuGraphConditionalHandleCreate, handle, graph, ask(cuCtxGetCurrent), default_value, flags); });
}
