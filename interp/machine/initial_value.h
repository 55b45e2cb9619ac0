#pragma once

#include "interp/ir/program.h"
#include "interp/isa/profile.h"
#include "support/bytes.h"

namespace ptxrun::machine {

/// What a compiler makes of a variable's initializer.
struct InitialValue {
  Bytes bytes;  ///< The first ones; the rest are zero.
  std::vector<ir::Relocation> relocations;
};

InitialValue initial_value_of(const ir::Variable& variable, const isa::CompilerModel& compiler);

}  // namespace ptxrun::machine
