// The .global variables that are part of a launch's outcome.
#pragma once

#include "interp/machine/image.h"
#include "launch/launch.h"

namespace ptxrun {

/// Those that a driver can find by name, less any that start with an address in them or exceed 64 MiB.
std::vector<Buffer> globals_of(const ir::Program& program);

/// The present values of those of `globals` that the program has.
std::map<std::string, Bytes> read_globals(std::span<const Buffer> globals, const machine::Image& image,
                                          const machine::GlobalMemory& memory);

}  // namespace ptxrun
