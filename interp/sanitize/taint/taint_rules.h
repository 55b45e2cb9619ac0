// How undefined bits pass through an instruction that only computes. A rule may call a defined bit undefined, but never
// the reverse.
#pragma once

#include <functional>

#include "interp/ir/program.h"
#include "support/bytes.h"

namespace ptxrun::sanitize {

/// A value of which some bits are undefined.
struct Bits {
  Uint128 value = 0;
  Uint128 undefined = 0;

  Uint128 least() const { return value & ~undefined; }
  Uint128 most() const { return value | undefined; }
};

/// From the values of the source operands, in order, to the undefined bits of the result with this index.
using TaintRule = std::function<Uint128(std::span<const Bits> in, size_t result)>;

/// Where nothing finer is known, one undefined bit taints every result.
TaintRule taint_rule_of(const ir::Instruction& instruction);

Uint128 undefined_in_and(Bits a, Bits b);
Uint128 undefined_in_or(Bits a, Bits b);
/// The undefined bits of a value once it is extended into a wider register.
Uint128 undefined_in_extension(Uint128 undefined, isa::Type type);

}  // namespace ptxrun::sanitize
