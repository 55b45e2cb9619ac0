// The commonest f32 and f64 instructions on the host's own floating point, which vectorizes: round to nearest with no
// other modifier. They give the bits of float_unit.h, as long as the host is in its default environment.
#pragma once

#include <bit>
#include <cmath>
#include <type_traits>

#include "interp/numerics/float_unit.h"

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

template <class Integer>
uint32_t f32_from(Integer a) {
  return std::bit_cast<uint32_t>(static_cast<float>(a));
}

}  // namespace ptxrun::numerics::host
