// The inverse of prepare(): a launch that exists only in memory, as a case.
#pragma once

#include "interp/launch/case.h"

namespace ptxrun {

/// Keeps what is too long to stand in a case, and returns the file's name. `suggested` is like "input.3.bin".
using StoreFile = std::function<std::string(const std::string& suggested, std::string_view content)>;

/// Fills in all of the case but its folder and PTX.
Case spell(const Launch& launch, const StoreFile& store);

}  // namespace ptxrun
