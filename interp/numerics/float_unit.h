// The GPU's floating-point instructions: soft_float.h, plus flushing, clamping, packing and the hardware's NaNs.
#pragma once

#include "interp/numerics/float_format.h"

namespace ptxrun::numerics {

/// An instruction's type and modifiers.
struct FloatMode {
  Format format = kF32;
  Rounding rounding = Rounding::kNearestEven;
  bool packed = false;    ///< Two 16-bit values in each operand.
  bool flush = false;     ///< .ftz
  bool saturate = false;  ///< .sat
  bool relu = false;
  bool zero_if_out_of_bounds = false;  ///< .oob
  bool keep_nan = false;               ///< .NaN
  bool xor_sign = false;               ///< .xorsign.abs
};

uint64_t float_add(uint64_t a, uint64_t b, FloatMode mode);
uint64_t float_subtract(uint64_t a, uint64_t b, FloatMode mode);
uint64_t float_multiply(uint64_t a, uint64_t b, FloatMode mode);
uint64_t float_multiply_add(uint64_t a, uint64_t b, uint64_t c, FloatMode mode);
/// fma on bf16 with .rz, .rm or .rp, which the manual does not offer and ptxas accepts.
uint64_t bf16_directed_multiply_add(uint64_t a, uint64_t b, uint64_t c, FloatMode mode);
uint64_t float_divide(uint64_t a, uint64_t b, FloatMode mode);
uint64_t float_reciprocal(uint64_t a, FloatMode mode);
uint64_t float_square_root(uint64_t a, FloatMode mode);
uint64_t float_negate(uint64_t a, FloatMode mode);
uint64_t float_absolute(uint64_t a, FloatMode mode);
uint64_t float_minimum(uint64_t a, uint64_t b, FloatMode mode);
uint64_t float_maximum(uint64_t a, uint64_t b, FloatMode mode);
uint64_t float_copy_sign(uint64_t sign, uint64_t magnitude, FloatMode mode);

/// In the order of testp's modifiers.
enum class FloatClass : uint8_t { kFinite, kInfinite, kNumber, kNotANumber, kNormal, kSubnormal };
bool is_in_class(Format format, uint64_t a, FloatClass wanted);

/// What f64 instructions give for an invalid operation.
constexpr uint64_t kInvalidF64 = 0xFFF8'0000'0000'0000;

/// Clamps to [0, 1]; NaN becomes 0.
constexpr uint64_t saturate(Format format, uint64_t a) {
  if (format.is_nan(a) || format.is_negative(a)) return 0;
  return a < format.one() ? a : format.one();
}

constexpr uint64_t relu(Format format, uint64_t a) { return format.is_negative(a) && !format.is_nan(a) ? 0 : a; }

/// Applies `function` to each element of the operands, flushed if the mode says so.
template <class Function, class... Operands>
uint64_t for_each_element(FloatMode mode, const Function& function, Operands... operands) {
  const uint32_t width = mode.format.width();
  const auto element = [&](uint32_t shift) {
    const auto input = [&](uint64_t operand) {
      const uint64_t bits = operand >> shift & low_bits(width);
      return mode.flush ? mode.format.flush(bits) : bits;
    };
    return function(input(operands)...) << shift;
  };
  return element(0) | (mode.packed ? element(width) : 0);
}

}  // namespace ptxrun::numerics
