#include "interp/numerics/approximate.h"

#include <bit>
#include <cmath>

#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {
namespace {

/// The upper word of an f64, which is all that the .ftz forms read and write.
constexpr Format kF64High{11, 20};

uint64_t through_double(uint64_t a, FloatMode mode, double (*function)(double)) {
  if (mode.format == kF64 && mode.flush) {
    mode.format = kF64High;
    return through_double(a >> 32, mode, function) << 32;
  }
  return for_each_element(
      mode,
      [&](uint64_t x) {
        const double result = function(std::bit_cast<double>(convert(kF64, mode.format, x, {})));
        return convert(mode.format, kF64, std::bit_cast<uint64_t>(result), {Rounding::kNearestEven, mode.flush});
      },
      a);
}

}  // namespace

uint64_t approximate_reciprocal(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return 1 / x; });
}
uint64_t approximate_square_root(uint64_t a, FloatMode mode) { return float_square_root(a, mode); }
uint64_t approximate_reciprocal_root(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return 1 / std::sqrt(x); });
}
uint64_t approximate_sine(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return std::sin(x); });
}
uint64_t approximate_cosine(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return std::cos(x); });
}
uint64_t approximate_log2(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return std::log2(x); });
}
uint64_t approximate_exp2(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return std::exp2(x); });
}
uint64_t approximate_tanh(uint64_t a, FloatMode mode) {
  return through_double(a, mode, [](double x) { return std::tanh(x); });
}

uint64_t approximate_divide(uint64_t a, uint64_t b, FloatMode mode) {
  // The reciprocal of a divisor above 2^126 is flushed to zero.
  constexpr uint64_t kLargestDivisor = 0x7E80'0000;
  if (kF32.magnitude(b) > kLargestDivisor && !kF32.is_nan(b)) return float_multiply(a, kF32.sign(b), mode);
  return float_divide(a, b, mode);
}

uint64_t full_range_divide(uint64_t a, uint64_t b, FloatMode mode) { return float_divide(a, b, mode); }

}  // namespace ptxrun::numerics
