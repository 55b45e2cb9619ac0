#pragma once

#include <string_view>

namespace ptxrun::dropin {

constexpr std::string_view kHowToLinkTheRuntime =
    "Rebuild with CUDA 13 and NVCC_APPEND_FLAGS='-cudart shared', or in CMake with -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared";

}  // namespace ptxrun::dropin
