// cudaDeviceProp as CUDA 13 lays it out, from the device's attributes.
#pragma once

#include <driver_types.h>

namespace ptxrun::runtime {

cudaDeviceProp properties_of(int device);

}  // namespace ptxrun::runtime
