// Comparisons. A test is the set of relations for which it holds.
#pragma once

#include "interp/numerics/host_float.h"

namespace ptxrun::numerics {

// Bits of Test::relations.
constexpr uint32_t kLess = 1;
constexpr uint32_t kEqual = 2;
constexpr uint32_t kGreater = 4;
constexpr uint32_t kUnordered = 8;

struct Test {
  uint32_t relations = 0;
  Format format = kF32;  ///< Only for floats.
  bool flush = false;
};

template <class T>
bool compare(T a, T b, Test test) {
  const uint32_t relation = a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered;
  return (relation & test.relations) != 0;
}

/// A test whose relations are constants is one or two of the host's instructions.
template <class T, uint32_t Relations>
bool holds(T a, T b) {
  switch (Relations) {
    case kLess: return a < b;
    case kEqual: return a == b;
    case kLess | kEqual: return a <= b;
    default: return compare(a, b, {Relations});
  }
}

struct Inversion {
  bool is_inverted;
};

/// `Read` turns an operand's bits into the number that is compared.
template <class T, auto Read, uint32_t Relations>
bool compare_on_host(T a, T b, Inversion inversion) {
  return holds<decltype(Read(a)), Relations>(Read(a), Read(b)) != inversion.is_inverted;
}

/// Compares the floats that lie `Shift` bits up in the operands.
template <int Shift>
bool compare_floats(uint64_t a, uint64_t b, Test test) {
  const Format format = test.format;
  if (format.is_nan(a >> Shift) || format.is_nan(b >> Shift)) return (test.relations & kUnordered) != 0;
  const auto signed_value = [&](uint64_t bits) {
    const auto magnitude = static_cast<int64_t>(format.magnitude(test.flush ? format.flush(bits) : bits));
    return format.is_negative(bits) ? -magnitude : magnitude;
  };
  return compare(signed_value(a >> Shift), signed_value(b >> Shift), test);
}

template <class T>
T select(T a, T b, bool takes_a) {
  return takes_a ? a : b;
}

}  // namespace ptxrun::numerics
