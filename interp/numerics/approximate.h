// The .approx functions and div.full. They stay within the manual's error bounds, but do not give the hardware's bits.
#pragma once

#include "interp/numerics/float_unit.h"

namespace ptxrun::numerics {

uint64_t approximate_reciprocal(uint64_t a, FloatMode mode);
uint64_t approximate_square_root(uint64_t a, FloatMode mode);
uint64_t approximate_reciprocal_root(uint64_t a, FloatMode mode);
uint64_t approximate_sine(uint64_t a, FloatMode mode);
uint64_t approximate_cosine(uint64_t a, FloatMode mode);
uint64_t approximate_log2(uint64_t a, FloatMode mode);
uint64_t approximate_exp2(uint64_t a, FloatMode mode);
uint64_t approximate_tanh(uint64_t a, FloatMode mode);
uint64_t approximate_divide(uint64_t a, uint64_t b, FloatMode mode);
uint64_t full_range_divide(uint64_t a, uint64_t b, FloatMode mode);

}  // namespace ptxrun::numerics
