#pragma once

#include <string>

#include "interp/machine/block.h"

namespace ptxrun::machine {

/// From a generic address, up to a NUL.
std::string read_string(const Step& step, uint32_t thread, uint64_t address, size_t most = std::string::npos);
/// vprintf. Returns how many arguments it took.
uint64_t run_printf(const Step& step, uint32_t thread, uint64_t format, uint64_t arguments);

}  // namespace ptxrun::machine
