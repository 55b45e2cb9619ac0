#pragma once

#include "dropin/driver/graphs/actions.h"

namespace ptxrun::dropin {

/// What a node would do with other parameters. A kernel keeps its attributes. Refuses those of another type of node,
/// and the types whose parameters are fixed.
Action changed(const Action& action, const CUgraphNodeParams& parameters);

/// Zeros, unless it has been set.
CUlaunchAttributeValue attribute_of(const KernelLaunch& launch, CUlaunchAttributeID attribute);

}  // namespace ptxrun::dropin
