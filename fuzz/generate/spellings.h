// The many ways to write a constant.
#pragma once

#include <string>

#include "fuzz/generate/forms.h"

namespace ptxrun::fuzz {

/// Spells an integer in some base. The bits above `width`, which its use cuts off, may be anything.
std::string integer_spelling(Random& random, uint64_t bits, uint32_t width);
/// Returns a constant expression on integers. The manual defines its value, but the generator does not know it.
std::string integer_expression(Random& random, uint32_t depth);
/// Spells an f32 or an f64 in decimal, as a double or as an expression. The value is exact, since the manual does not
/// say how a constant is rounded.
std::string float_spelling(Random& random, Type type, uint64_t bits);

}  // namespace ptxrun::fuzz
