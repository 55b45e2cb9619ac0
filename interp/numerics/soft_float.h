// IEEE 754 arithmetic in integers, for any format: the reference that every faster path is tested against.
// Every NaN result is the format's canonical one; float_unit.h adds what the hardware does differently.
#pragma once

#include "interp/numerics/float_format.h"

namespace ptxrun::numerics {

/// A finite value, significand * 2^exponent, before rounding. An inexact one has its lowest bit set, at least two
/// places below the last bit that rounding keeps.
struct Unrounded {
  bool negative = false;
  int exponent = 0;
  Uint128 significand = 0;
};

/// How a result is fitted to its format.
struct Fit {
  Rounding rounding = Rounding::kNearestEven;
  /// Flush to zero what is below the least normal number, once rounded as if the exponent had no limit.
  bool flush = false;

  // Implicit, since a rounding mode alone is the usual case.
  constexpr Fit(Rounding mode = Rounding::kNearestEven, bool flush_tiny = false) : rounding(mode), flush(flush_tiny) {}
};

/// `bits` must be finite.
Unrounded unpack(Format format, uint64_t bits);
uint64_t round_and_pack(Format format, Unrounded value, Fit fit);

uint64_t add(Format format, uint64_t a, uint64_t b, Fit fit);
uint64_t multiply(Format format, uint64_t a, uint64_t b, Fit fit);
uint64_t multiply_add(Format format, uint64_t a, uint64_t b, uint64_t c, Fit fit);
uint64_t divide(Format format, uint64_t a, uint64_t b, Fit fit);
uint64_t square_root(Format format, uint64_t a, Fit fit);

uint64_t convert(Format to, Format from, uint64_t a, Fit fit);
uint64_t round_to_integral(Format format, uint64_t a, Rounding rounding);
uint64_t from_integer(Format format, Int128 value, Rounding rounding);
/// `a` must not be NaN. Magnitudes above 2^65, infinity among them, give 2^65.
Int128 to_integer(Format format, uint64_t a, Rounding rounding);

}  // namespace ptxrun::numerics
