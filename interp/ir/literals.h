// What a compiler makes of the constants that it and the manual read differently.
#pragma once

#include "interp/ir/program.h"
#include "interp/isa/profile.h"

namespace ptxrun::ir {

/// The f64 that has the value of a `0f` constant.
uint64_t widened_literal(uint64_t bits);
uint64_t bits_of_constant(const Value& constant, const isa::CompilerModel& compiler);

}  // namespace ptxrun::ir
