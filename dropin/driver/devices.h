// The one device: an H100 SXM, less what the interpreter cannot do.
#pragma once

#include "dropin/driver/api.h"

namespace ptxrun::dropin {

/// Zero for a feature that it lacks.
int64_t attribute_of(CUdevice_attribute attribute);

}  // namespace ptxrun::dropin
