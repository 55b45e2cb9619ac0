#pragma once

#include "fuzz/reduce/editable_program.h"
#include "interp/ir/link.h"

namespace ptxrun::mutate {

/// Leaves the compiler no choice of rounding, since a mutation would change what it chooses. If it contracts,
/// its fusions are written out, so the results stay as they were. `checked` is what `program` was read from.
void pin_roundings(reduce::EditableProgram& program, const ir::Program& checked, const isa::Profile& gpu);

}  // namespace ptxrun::mutate
