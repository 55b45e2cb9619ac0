#pragma once

#include <string>
#include <vector>

#include "fuzz/generate/forms.h"
#include "interp/isa/float_types.h"

namespace ptxrun::fuzz {

/// One program's constants and inputs. They favour edges, and relatives of the constants already used: folding rules
/// look for related constants, and comparisons need inputs that meet them.
class Numbers {
 public:
  explicit Numbers(Random& random) : random_(random) {}

  uint64_t constant(Type type);
  Uint128 input(Type type);

 private:
  uint64_t number(Type type);
  uint64_t integer(uint32_t width);
  uint64_t real(numerics::Format format);
  uint64_t relative_of(uint64_t value, uint32_t width);

  Random& random_;
  std::vector<std::pair<uint32_t, uint64_t>> constants_;  ///< Each is a width and a value.
};

/// Spells a constant operand. Any type but f32 and f64 is written as an integer.
std::string literal(Type type, uint64_t bits);

}  // namespace ptxrun::fuzz
