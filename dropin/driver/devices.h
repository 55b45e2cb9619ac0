// The one device: the GPU of device_profile(), less what the interpreter cannot do.
#pragma once

#include "dropin/driver/api.h"

namespace ptxrun::dropin {

/// Zero for a feature that it lacks.
int64_t attribute_of(CUdevice_attribute attribute);

const std::string& device_name();
constexpr CUuuid kDeviceUuid = {"ptxrun device 0"};

/// Refuses a CUDA_VISIBLE_DEVICES that leaves it out, or names it twice.
void require_visible_device();

}  // namespace ptxrun::dropin
