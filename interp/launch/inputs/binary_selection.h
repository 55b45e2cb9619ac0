#pragma once

#include "interp/launch/inputs/selection.h"

namespace ptxrun {

/// Finds what is wanted in the binaries or in `selection.files`, and adds the modules that it needs to those files.
void select_from_binaries(std::span<const InputFile* const> binaries, const Wanted& wanted, const InputOptions& options,
                          Selection& selection);

}  // namespace ptxrun
