#pragma once

#include "interp/launch/launch.h"
#include "interp/launch/settings.h"

namespace ptxrun {

/// What `tensormap(BUFFER, SETTINGS)` describes. Throws BadInput.
TensorMapArgument tensor_map_of(const Launch& launch, size_t buffer, const Settings& settings);

}  // namespace ptxrun
