#pragma once

#include "fuzz/reduce/flow.h"

namespace ptxrun::mutate {

constexpr uint32_t kNoNode = UINT32_MAX;

/// For each node, the last other node on every path to it from the entry; kNoNode if there is none.
std::vector<uint32_t> immediate_dominators(const reduce::Flow& flow);
/// For each node, the first other node on every path from it to the end; kNoNode if there is none.
std::vector<uint32_t> immediate_postdominators(const reduce::Flow& flow);

}  // namespace ptxrun::mutate
