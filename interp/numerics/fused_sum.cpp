#include "interp/numerics/fused_sum.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {
namespace {

constexpr uint32_t kColumnsAtOnce = 8;
/// Low enough that a product with zero never sets the common exponent.
constexpr int16_t kZeroExponent = -1000;

// Vectors that every host has: the exponents of all the columns, and the numbers of half of them.
using Exponents [[gnu::vector_size(16)]] = int16_t;
using Integers [[gnu::vector_size(16)]] = int32_t;
using Floats [[gnu::vector_size(16)]] = float;

Exponents greater_of(Exponents a, Exponents b) { return a > b ? a : b; }

struct Term {
  uint32_t significand;  ///< With the format's fraction bits.
  int16_t exponent;
};

bool is_special(Format format, uint64_t bits) { return format.magnitude(bits) > format.greatest(); }

Term term_of(Format format, uint64_t bits) {
  if (format.is_zero(bits) || is_special(format, bits)) return {0, kZeroExponent};
  const auto biased = static_cast<int32_t>(format.magnitude(bits) >> format.fraction_bits);
  const uint64_t fraction = bits & low_bits(format.fraction_bits);
  return {static_cast<uint32_t>(biased != 0 ? fraction | format.least_normal() : fraction),
          static_cast<int16_t>(std::max(biased, 1) - format.bias())};
}

float power_of_two(int32_t exponent) { return std::bit_cast<float>((exponent + kF32.bias()) << kF32.fraction_bits); }

/// 0, 1, infinity or NaN, with the number's sign.
float class_of(Format format, uint64_t bits) {
  if (format.is_nan(bits)) return std::numeric_limits<float>::quiet_NaN();
  const float size = format.is_infinite(bits) ? std::numeric_limits<float>::infinity() : format.is_zero(bits) ? 0 : 1;
  return format.is_negative(bits) ? -size : size;
}

/// sum * 2^exponent toward zero, with `kept` fraction bits. Only overflow goes away from zero.
uint64_t truncated_f32(int64_t sum, int32_t exponent, int32_t kept) {
  const auto magnitude = static_cast<uint64_t>(std::abs(sum));
  const int32_t top = std::max(exponent + 63 - std::countl_zero(magnitude), 1 - kF32.bias());
  const uint64_t sign = sum < 0 ? kF32.sign_bit() : 0;
  if (top > kF32.bias()) return sign | kF32.infinity();
  const int32_t shift = top - kF32.fraction_bits - exponent;
  const uint64_t significand = shift < 0 ? magnitude << -shift : magnitude >> std::min(shift, 63);
  const uint64_t bits = (static_cast<uint64_t>(top + kF32.bias() - 1) << kF32.fraction_bits) + significand;
  return sign | (bits & ~low_bits(static_cast<uint32_t>(std::max(kF32.fraction_bits - kept, 0))));
}

uint64_t packed(Format format, int64_t sum, int32_t exponent, int32_t kept) {
  if (sum == 0) return 0;
  const uint64_t bits = format == kF32
                            ? truncated_f32(sum, exponent, kept)
                            : round_and_pack(format, {sum < 0, exponent, static_cast<uint64_t>(std::abs(sum))}, {});
  return format.is_zero(bits) ? 0 : bits;
}

}  // namespace

FusedProduct::FusedProduct(const Factors& factors, Format a, Format b, bool negate)
    : factors_(factors),
      a_format_(a),
      b_format_(b),
      negate_(negate),
      a_(terms_of(factors.a, a, negate, false)),
      b_(terms_of(factors.b, b, false, true)) {}

FusedProduct::Terms FusedProduct::terms_of(const Matrix& matrix, Format format, bool negate, bool transpose) {
  const auto split = format == kF16    ? terms_in<kF16>
                     : format == kBf16 ? terms_in<kBf16>
                     : format == kTf32 ? terms_in<kTf32>
                     : format == kE4m3 ? terms_in<kE4m3>
                                       : terms_in<kE5m2>;
  return split(matrix, negate, transpose);
}

template <Format Factor>
[[gnu::flatten]] FusedProduct::Terms FusedProduct::terms_in(const Matrix& matrix, bool negate, bool transpose) {
  Terms terms{std::vector<float>(matrix.elements.size()), std::vector<int16_t>(matrix.elements.size()),
              std::vector<bool>(matrix.rows)};
  const float unit = power_of_two(-Factor.fraction_bits);
  const std::array<float, 2> by_sign = {negate ? -unit : unit, negate ? unit : -unit};
  for (uint32_t row = 0; row < matrix.rows; ++row) {
    for (uint32_t k = 0; k < matrix.columns; ++k) {
      const uint64_t bits = matrix(row, k);
      const Term term = term_of(Factor, bits);
      const uint32_t at = transpose ? k * matrix.rows + row : row * matrix.columns + k;
      terms.significands[at] = static_cast<float>(term.significand) * by_sign[Factor.is_negative(bits) ? 1 : 0];
      terms.exponents[at] = term.exponent;
      if (is_special(Factor, bits)) terms.row_is_special[row] = true;
    }
  }
  return terms;
}

float FusedProduct::special_sum(uint32_t row, uint32_t column, std::span<const uint32_t> positions, uint64_t c,
                                Format format) const {
  float sum = 0;
  for (const uint32_t k : positions)
    sum += class_of(a_format_, factors_.a(row, k)) * class_of(b_format_, factors_.b(column, factors_.partner(row, k)));
  sum = (negate_ ? -sum : sum) + class_of(format, c);
  return std::isfinite(sum) ? 0 : sum;
}

void FusedProduct::add_step(std::span<const uint32_t> positions, Matrix& sums, Format format) const {
  format == kF32 ? add_step<kF32>(positions, sums) : add_step<kF16>(positions, sums);
}

template <Format Sum>
[[gnu::flatten]] void FusedProduct::add_step(std::span<const uint32_t> positions, Matrix& sums) const {
  const int16_t kept = a_format_.width() == 8 ? 13 : 25;
  const int16_t least_exponent = Sum == kF32 ? -133 : -21;
  struct Left {
    float significand;
    int16_t exponent;
    uint32_t partner;  ///< Where its row of b_ begins.
  };
  std::array<Left, 32> storage{};
  const std::span lefts = std::span(storage).first(positions.size());
  for (uint32_t row = 0; row < sums.rows; ++row) {
    std::ranges::transform(positions, lefts.begin(), [&](uint32_t k) {
      const uint32_t at = row * factors_.a.columns + k;
      return Left{a_.significands[at], a_.exponents[at], factors_.partner(row, k) * sums.columns};
    });
    for (uint32_t first = 0; first < sums.columns; first += kColumnsAtOnce) {
      const auto exponents_with = [&](const Left& left) {
        return load_as<Exponents>(reinterpret_cast<const std::byte*>(&b_.exponents[left.partner + first])) +
               left.exponent;
      };
      std::array<Term, kColumnsAtOnce> addends;
      Exponents common{};
      for (uint32_t j = 0; j < kColumnsAtOnce; ++j) {
        addends[j] = term_of(Sum, sums(row, first + j));
        common[j] = std::max(addends[j].exponent, least_exponent);
      }
      for (const Left& left : lefts) common = greater_of(common, exponents_with(left));
      // Each product is exact as a float, and the conversion to an integer cuts it toward zero.
      Integers low{};
      Integers high{};
      for (const Left& left : lefts) {
        const auto products = [&](uint32_t column, Exponents scales) {
          const auto right =
              load_as<Floats>(reinterpret_cast<const std::byte*>(&b_.significands[left.partner + first + column]));
          return __builtin_convertvector(right * left.significand * std::bit_cast<Floats>(scales), Integers);
        };
        // The upper halves of powers of two. From 2^-3 down, nothing is left of a product.
        const Exponents scales = (greater_of(exponents_with(left) - common + kept, Exponents{} - 3) + 127) << 7;
        low += products(0, __builtin_shufflevector(Exponents{}, scales, 0, 8, 1, 9, 2, 10, 3, 11));
        high += products(4, __builtin_shufflevector(Exponents{}, scales, 4, 12, 5, 13, 6, 14, 7, 15));
      }
      const auto totals = std::bit_cast<std::array<int32_t, kColumnsAtOnce>>(std::array{low, high});
      for (uint32_t j = 0; j < kColumnsAtOnce; ++j) {
        uint64_t& sum = sums(row, first + j);
        const bool may_be_special = a_.row_is_special[row] || b_.row_is_special[first + j] || is_special(Sum, sum);
        if (const float special = may_be_special ? special_sum(row, first + j, positions, sum, Sum) : 0; special != 0) {
          sum = std::isnan(special) ? Sum.canonical_nan() : Sum.infinity() | (special < 0 ? Sum.sign_bit() : 0);
          continue;
        }
        const int32_t shift = std::min(common[j] - addends[j].exponent + Sum.fraction_bits, 63);
        const int64_t addend = int64_t{addends[j].significand} << kept >> shift;
        sum = packed(Sum, totals[j] + (Sum.is_negative(sum) ? -addend : addend), common[j] - kept, kept);
      }
    }
  }
}

}  // namespace ptxrun::numerics
