// The commonest f32 and f64 instructions on the host's own floating point, which vectorizes.
// They give the bits of float_unit.h, as long as the host is in its default environment.
#pragma once

#include <bit>
#include <cmath>
#include <type_traits>

#include "interp/numerics/float_unit.h"
#include "interp/numerics/speculative.h"

namespace ptxrun::numerics::host {

/// T is uint32_t for the bits of an f32, and uint64_t for an f64.
template <class T>
using Real = std::conditional_t<sizeof(T) == 4, float, double>;
template <class T>
constexpr Format kFormat = sizeof(T) == 4 ? kF32 : kF64;

template <class T>
Real<T> real(T bits) {
  return std::bit_cast<Real<T>>(bits);
}
template <class T>
bool is_nan(T bits) {
  return std::isnan(real(bits));
}

inline bool is_subnormal(uint32_t bits) { return (bits & 0x7FFF'FFFF) - 1 < 0x007F'FFFF; }

/// The last NaN among `operands` gives an f64 its payload.
template <class T, class... Operands>
T finish(Real<T> result, Operands... operands) {
  T nan = static_cast<T>(sizeof(T) == 4 ? kF32.canonical_nan() : kInvalidF64);
  if constexpr (sizeof(T) == 8) ((nan = is_nan(operands) ? operands | kF64.quiet_bit() : nan), ...);
  return std::isnan(result) ? nan : std::bit_cast<T>(result);
}

template <class T>
T add(T a, T b) {
  return finish<T>(real(a) + real(b), a, b);
}
template <class T>
T subtract(T a, T b) {
  return finish<T>(real(a) - real(b), a, b);
}
template <class T>
T multiply(T a, T b) {
  return finish<T>(real(a) * real(b), a, b);
}
template <class T>
T multiply_add(T a, T b, T c) {
  return finish<T>(std::fma(real(a), real(b), real(c)), a, c, b);
}
template <class T>
T divide(T a, T b) {
  return finish<T>(real(a) / real(b), b, a);
}
template <class T>
T reciprocal(T a) {
  return finish<T>(1 / real(a), a);
}
template <class T>
T square_root(T a) {
  return finish<T>(std::sqrt(real(a)), a);
}
template <class T>
T negate(T a) {
  return finish<T>(-real(a), a);
}
template <class T>
T absolute(T a) {
  return finish<T>(std::fabs(real(a)), a);
}

template <class T, bool Greater>
T extreme(T a, T b) {
  // Equal numbers differ only in the sign of a zero.
  const T of_equals = Greater ? a & b : a | b;
  const bool takes_a = int{Greater ? real(a) > real(b) : real(a) < real(b)} | int{is_nan(b)};
  return finish<T>(real(real(a) == real(b) ? of_equals : takes_a ? a : b), a, b);
}

inline uint32_t flushed(uint32_t a) { return a & (0x8000'0000 | -static_cast<uint32_t>((a & 0x7F80'0000) != 0)); }

/// With .ftz. Whether a result that rounds up to the least normal number is flushed depends on bits that are gone.
template <auto Function, class... Operands>
Speculative<uint32_t> flushing(Operands... operands) {
  const uint32_t result = Function(flushed(operands)...);
  return {flushed(result), (result & 0x7FFF'FFFF) == 0x0080'0000};
}

/// fma.rm, which expf is built on. The f64 result tells on which side of the nearest f32 the exact one lies, unless
/// it is that f32.
inline Speculative<uint32_t> multiply_add_down(uint32_t a, uint32_t b, uint32_t c) {
  const double wide = double{real(a)} * real(b) + real(c);
  const auto nearest = static_cast<float>(wide);
  const uint32_t step = nearest > wide ? (wide < 0 ? 1 : ~0U) : 0;
  return {std::bit_cast<uint32_t>(nearest) + step, (nearest == wide) | !(std::fabs(nearest) > 0x1p-126F)};
}

}  // namespace ptxrun::numerics::host
