// The tensor core's adder: exact products, cut to a common exponent, summed in one step.
#pragma once

#include <span>

#include "interp/numerics/float_format.h"
#include "interp/numerics/matrix.h"

namespace ptxrun::numerics {

class FusedProduct {
 public:
  /// The formats are f16, bf16, tf32 or fp8.
  FusedProduct(const Factors& factors, Format a, Format b, bool negate);

  /// Adds the products at up to 32 positions along K to each of `sums`, which is f32 or f16.
  void add_step(std::span<const uint32_t> positions, Matrix& sums, Format format) const;

 private:
  /// Each number is significand * 2^exponent, where a subnormal is left as it is. Infinities and NaNs count as zero.
  struct Terms {
    std::vector<float> significands;
    std::vector<int16_t> exponents;
    std::vector<bool> row_is_special;
  };

  static Terms terms_of(const Matrix& matrix, Format format, bool negate, bool transpose);
  // With the format a constant, taking numbers apart costs a fraction of the time.
  template <Format Factor>
  static Terms terms_in(const Matrix& matrix, bool negate, bool transpose);
  template <Format Sum>
  void add_step(std::span<const uint32_t> positions, Matrix& sums) const;
  /// Zero unless an infinity or a NaN takes part.
  float special_sum(uint32_t row, uint32_t column, std::span<const uint32_t> positions, uint64_t c,
                    Format format) const;

  const Factors& factors_;
  Format a_format_;
  Format b_format_;
  bool negate_;
  Terms a_;
  Terms b_;  ///< By K, so that neighbouring sums vectorize.
};

}  // namespace ptxrun::numerics
