// The compiler that a GPU's results come from, which is the one that the interpreter must model to match them.
#pragma once

#include "gpu/gpu.h"

namespace ptxrun {

/// The release of the compiler in a driver; nothing if the driver does not say.
std::optional<isa::CompilerRelease> compiler_of(const DeviceInfo& device);
/// The release of a ptxas program; nothing if it does not say. Each program is asked once in a process.
std::optional<isa::CompilerRelease> compiler_of_ptxas(const std::string& program);
/// That of `ptxas`, or of the GPU's driver if `ptxas` is empty. Nothing if the driver does not start.
std::optional<isa::CompilerRelease> faced_compiler(Gpu& gpu, const std::string& ptxas);

}  // namespace ptxrun
