#pragma once

#include "interp/ir/program.h"

namespace ptxrun::ir {

/// What the module's DWARF declares, which is read on first use. Null unless the module was built for debugging.
const dwarf::Declarations* declarations_of(const Module& module);

}  // namespace ptxrun::ir
