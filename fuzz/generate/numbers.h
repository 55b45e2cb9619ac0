#pragma once

#include <string>
#include <vector>

#include "fuzz/generate/random.h"
#include "interp/isa/float_types.h"

namespace ptxrun::fuzz {

/// One program's constants and inputs. They favour edges, and relatives of the constants already used: folding rules
/// look for related constants, and comparisons need inputs that meet them.
class Numbers {
 public:
  explicit Numbers(Random& random) : random_(random) {}

  uint64_t constant(isa::Type type);
  Uint128 input(isa::Type type);

 private:
  uint64_t number(isa::Type type);
  uint64_t integer(uint32_t width);
  uint64_t real(numerics::Format format);
  uint64_t relative_of(uint64_t value, uint32_t width);

  Random& random_;
  std::vector<std::pair<uint32_t, uint64_t>> constants_;  ///< With their widths.
};

/// As an operand of `type`, which is f32, f64, or else read as an integer.
std::string literal(isa::Type type, uint64_t bits);

}  // namespace ptxrun::fuzz
