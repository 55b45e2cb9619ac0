#pragma once

#include "interp/machine/global_memory.h"

namespace ptxrun::machine {

/// Where a global address lies, for a fault: "8 bytes past the end of buffer 'x' (64 bytes)".
std::string describe_address(const GlobalMemory& memory, uint64_t address);

}  // namespace ptxrun::machine
