#pragma once

#include "launch/launch.h"
#include "launch/settings.h"

namespace ptxrun {

/// What `tensormap(BUFFER, SETTINGS)` describes. Throws BadInput.
TensorMapArgument tensor_map_of(const Launch& launch, size_t buffer, const Settings& settings);

}  // namespace ptxrun
