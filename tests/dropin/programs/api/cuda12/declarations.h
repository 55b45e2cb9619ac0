// The calls that CUDA 12's runtime declares otherwise than 13's. Where the name is the same, ours is an overload.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#define OLD(name, ...) cudaError_t name(__VA_ARGS__) asm(#name)
#define OLD_DRIVER(name, ...) CUresult name##_v1(__VA_ARGS__) asm(#name)

OLD(cudaThreadExit);
OLD(cudaThreadSynchronize);
OLD(cudaThreadGetLimit, size_t*, cudaLimit);
OLD(cudaThreadSetLimit, cudaLimit, size_t);
OLD(cudaThreadGetCacheConfig, cudaFuncCache*);
OLD(cudaThreadSetCacheConfig, cudaFuncCache);
OLD(cudaSetDoubleForDevice, double*);
OLD(cudaSetDoubleForHost, double*);
OLD(cudaGetDeviceProperties_v2, void*, int);
OLD(cudaEventElapsedTime_v2, float*, cudaEvent_t, cudaEvent_t);

OLD(cudaMemAdvise, const void*, size_t, cudaMemoryAdvise, int);
OLD(cudaMemAdvise_v2, const void*, size_t, cudaMemoryAdvise, cudaMemLocation);
OLD(cudaMemPrefetchAsync, const void*, size_t, int, cudaStream_t);
OLD(cudaMemPrefetchAsync_ptsz, const void*, size_t, int, cudaStream_t);
OLD(cudaMemPrefetchAsync_v2, const void*, size_t, cudaMemLocation, unsigned, cudaStream_t);
OLD(cudaMemPrefetchAsync_v2_ptsz, const void*, size_t, cudaMemLocation, unsigned, cudaStream_t);

OLD(cudaMemcpyBatchAsync, void**, void**, size_t*, size_t, cudaMemcpyAttributes*, size_t*, size_t, size_t*,
    cudaStream_t);
OLD(cudaMemcpyBatchAsync_ptsz, void**, void**, size_t*, size_t, cudaMemcpyAttributes*, size_t*, size_t, size_t*,
    cudaStream_t);
OLD(cudaMemcpy3DBatchAsync, size_t, cudaMemcpy3DBatchOp*, size_t*, unsigned long long, cudaStream_t);
OLD(cudaMemcpy3DBatchAsync_ptsz, size_t, cudaMemcpy3DBatchOp*, size_t*, unsigned long long, cudaStream_t);
OLD_DRIVER(cuMemcpyBatchAsync, void**, void**, size_t*, size_t, cudaMemcpyAttributes*, size_t*, size_t, size_t*,
           CUstream);
OLD_DRIVER(cuMemcpy3DBatchAsync, size_t, cudaMemcpy3DBatchOp*, size_t*, unsigned long long, CUstream);

using Node = cudaGraphNode_t;
using Status = cudaStreamCaptureStatus;
OLD(cudaGraphAddNode, Node*, cudaGraph_t, const Node*, size_t, cudaGraphNodeParams*);
OLD(cudaGraphAddNode_v2, Node*, cudaGraph_t, const Node*, const cudaGraphEdgeData*, size_t, cudaGraphNodeParams*);
OLD(cudaGraphAddDependencies, cudaGraph_t, const Node*, const Node*, size_t);
OLD(cudaGraphAddDependencies_v2, cudaGraph_t, const Node*, const Node*, const cudaGraphEdgeData*, size_t);
OLD(cudaGraphRemoveDependencies, cudaGraph_t, const Node*, const Node*, size_t);
OLD(cudaGraphRemoveDependencies_v2, cudaGraph_t, const Node*, const Node*, const cudaGraphEdgeData*, size_t);
OLD(cudaGraphGetEdges, cudaGraph_t, Node*, Node*, size_t*);
OLD(cudaGraphGetEdges_v2, cudaGraph_t, Node*, Node*, cudaGraphEdgeData*, size_t*);
OLD(cudaGraphNodeGetDependencies, Node, Node*, size_t*);
OLD(cudaGraphNodeGetDependencies_v2, Node, Node*, cudaGraphEdgeData*, size_t*);
OLD(cudaGraphNodeGetDependentNodes, Node, Node*, size_t*);
OLD(cudaGraphNodeGetDependentNodes_v2, Node, Node*, cudaGraphEdgeData*, size_t*);

cudaError_t cudaStreamGetCaptureInfo_v1(cudaStream_t, Status*, unsigned long long*) asm("cudaStreamGetCaptureInfo");
OLD(cudaStreamGetCaptureInfo_ptsz, cudaStream_t, Status*, unsigned long long*);
OLD(cudaStreamGetCaptureInfo_v2, cudaStream_t, Status*, unsigned long long*, cudaGraph_t*, const Node**, size_t*);
OLD(cudaStreamGetCaptureInfo_v2_ptsz, cudaStream_t, Status*, unsigned long long*, cudaGraph_t*, const Node**, size_t*);
OLD(cudaStreamGetCaptureInfo_v3, cudaStream_t, Status*, unsigned long long*, cudaGraph_t*, const Node**,
    const cudaGraphEdgeData**, size_t*);
OLD(cudaStreamGetCaptureInfo_v3_ptsz, cudaStream_t, Status*, unsigned long long*, cudaGraph_t*, const Node**,
    const cudaGraphEdgeData**, size_t*);
OLD(cudaStreamUpdateCaptureDependencies, cudaStream_t, Node*, size_t, unsigned);
OLD(cudaStreamUpdateCaptureDependencies_ptsz, cudaStream_t, Node*, size_t, unsigned);
OLD(cudaStreamUpdateCaptureDependencies_v2, cudaStream_t, Node*, const cudaGraphEdgeData*, size_t, unsigned);
OLD(cudaStreamUpdateCaptureDependencies_v2_ptsz, cudaStream_t, Node*, const cudaGraphEdgeData*, size_t, unsigned);
