// What the releases' forms of cudaGraphAddNode share.
#pragma once

#include <driver_types.h>

namespace ptxrun::runtime {

cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                     const cudaGraphEdgeData* edges, size_t after_count, cudaGraphNodeParams* parameters);

}  // namespace ptxrun::runtime
