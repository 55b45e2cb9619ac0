#include "interp/numerics/fused_sum.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "interp/numerics/float_value.h"
#include "interp/numerics/speculative.h"

namespace ptxrun::numerics {
namespace {

constexpr uint32_t kColumnsAtOnce = 8;
/// The total of this many cut products fits in 32 bits.
constexpr size_t kProductsAtOnce = 16;
/// Low enough that a product with zero never sets the common exponent, whatever its scales.
constexpr int16_t kZeroExponent = -1000;

// Vectors that every host has: the exponents of all the columns, and the numbers of half of them. The host levels
// would disagree on the alignment of a wider one.
using Exponents [[gnu::vector_size(16)]] = int16_t;
using Integers [[gnu::vector_size(16)]] = int32_t;
using Floats [[gnu::vector_size(16)]] = float;

template <class Vector>
Vector vector_at(const void* elements) {
  return load_as<Vector>(static_cast<const std::byte*>(elements));
}

Exponents greater_of(Exponents a, Exponents b) { return a > b ? a : b; }

struct Term {
  int32_t significand;  ///< With the format's fraction bits.
  int32_t exponent;
};

bool is_special(Format format, uint32_t bits) {
  return (bits & static_cast<uint32_t>(format.sign_bit() - 1)) > static_cast<uint32_t>(format.greatest());
}

/// In 32 bits and with no branch, so that it vectorizes.
Term term_of(Format format, uint32_t bits) {
  const uint32_t magnitude = bits & static_cast<uint32_t>(format.sign_bit() - 1);
  const auto least_normal = static_cast<uint32_t>(format.least_normal());
  const auto biased = static_cast<int32_t>(magnitude >> format.fraction_bits);
  const int32_t if_counted = -static_cast<int32_t>(magnitude - 1 < static_cast<uint32_t>(format.greatest()));
  const auto significand =
      static_cast<int32_t>((magnitude & (least_normal - 1)) | (std::min(magnitude, least_normal) & least_normal));
  return {significand & if_counted,
          ((std::max(biased, 1) - format.bias() - kZeroExponent) & if_counted) + kZeroExponent};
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

/// Adds `c` to the total of products that were cut at `exponent`.
uint64_t with_addend(Format format, int64_t total, uint64_t c, int32_t exponent, int32_t kept) {
  const Term term = term_of(format, static_cast<uint32_t>(c));
  const int32_t shift = std::min(exponent - term.exponent + format.fraction_bits, 63);
  const int64_t addend = int64_t{term.significand} << kept >> shift;
  return packed(format, total + (format.is_negative(c) ? -addend : addend), exponent - kept, kept);
}

/// The same for f32, in f64 arithmetic that never rounds. It is unsure of results that are not normal or zero.
Speculative<uint32_t> with_addend_on_host(double total, uint32_t c, int32_t exponent, int32_t kept) {
  const uint32_t finite = c & -static_cast<uint32_t>(!is_special(kF32, c));
  const auto addend = static_cast<int32_t>(std::bit_cast<float>(finite) * two_to(kept - exponent));
  const double sum = (total + addend) * two_to(exponent - kept);
  const uint64_t dropped = low_bits(kF64.fraction_bits - std::min<int32_t>(kept, kF32.fraction_bits));
  const auto bits =
      std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(std::bit_cast<uint64_t>(sum) & ~dropped)));
  const bool is_small = (bits & 0x7FFF'FFFF) <= kF32.least_normal();
  return {bits, (finite != c) | (is_small & (sum != 0))};
}

}  // namespace

FusedDotProduct::FusedDotProduct(const Factors& factors, Format a, Format b, bool negate, TensorAdder adder,
                                 HostLevel level)
    : factors_(factors),
      a_format_(a),
      b_format_(b),
      negate_(negate),
      level_(level),
      adder_(adder),
      a_(terms_of(factors.a, factors.a_scales, a, negate)),
      b_(terms_of(factors.b, factors.b_scales, b, false)) {
  b_.significands = transposed(b_.significands, factors.b.rows, factors.b.columns);
  b_.exponents = transposed(b_.exponents, factors.b.rows, factors.b.columns);
}

template <Format Factor>
void FusedDotProduct::split(const Matrix& matrix, bool negate, Terms& terms) {
  const float unit = negate ? -power_of_two(-Factor.fraction_bits) : power_of_two(-Factor.fraction_bits);
  uint32_t specials = 0;
  for (size_t i = 0; i < matrix.elements.size(); ++i) {
    const auto bits = static_cast<uint32_t>(matrix.elements[i]);
    const auto [significand, exponent] = term_of(Factor, bits);
    const uint32_t sign = bits >> (Factor.width() - 1) << 31;
    terms.significands[i] =
        std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(significand) * unit) ^ sign);
    terms.exponents[i] = static_cast<int16_t>(exponent);
    specials |= static_cast<uint32_t>(is_special(Factor, bits));
  }
  terms.has_special = specials != 0;
}

FusedDotProduct::Terms FusedDotProduct::terms_of(const Matrix& matrix, const Matrix& scales, Format format,
                                                 bool negate) const {
  const auto split_all = format == kF16    ? compiled_for<split<kF16>>(level_)
                         : format == kBf16 ? compiled_for<split<kBf16>>(level_)
                         : format == kTf32 ? compiled_for<split<kTf32>>(level_)
                         : format == kE4m3 ? compiled_for<split<kE4m3>>(level_)
                         : format == kE5m2 ? compiled_for<split<kE5m2>>(level_)
                         : format == kE3m2 ? compiled_for<split<kE3m2>>(level_)
                         : format == kE2m3 ? compiled_for<split<kE2m3>>(level_)
                                           : compiled_for<split<kE2m1>>(level_);
  Terms terms{std::vector<float>(matrix.elements.size()), std::vector<int16_t>(matrix.elements.size())};
  split_all(matrix, negate, terms);
  for (size_t block = 0; block < scales.elements.size(); ++block) {
    const size_t size = matrix.columns / scales.columns;
    const int scale = static_cast<int>(scales.elements[block]) - kF32.bias();
    for (int16_t& exponent : std::span(terms.exponents).subspan(block * size, size))
      exponent = static_cast<int16_t>(exponent + scale);
    terms.has_special |= scales.elements[block] == kNanScale;
  }
  return terms;
}

[[gnu::noinline]] float FusedDotProduct::special_sum(uint32_t row, uint32_t column, std::span<const uint32_t> positions,
                                                     uint64_t c, Format format) const {
  float sum = 0;
  for (const uint32_t k : positions)
    sum += class_of(a_format_, factors_.a(row, k)) * class_of(b_format_, factors_.b(column, factors_.partner(row, k)));
  for (uint32_t block = 0; block < factors_.a_scales.columns; ++block) {
    if (factors_.a_scales(row, block) == kNanScale || factors_.b_scales(column, block) == kNanScale)
      return std::numeric_limits<float>::quiet_NaN();
  }
  sum = (negate_ ? -sum : sum) + class_of(format, c);
  return std::isfinite(sum) ? 0 : sum;
}

void FusedDotProduct::add_products(std::span<const uint32_t> positions, uint32_t top, Aligned& aligned) const {
  const size_t columns = factors_.b.rows;
  for (size_t row = top, i = 0; i < aligned.count; ++row) {
    const float* const left_significands = &a_.significands[row * factors_.a.columns];
    const int16_t* const left_exponents = &a_.exponents[row * factors_.a.columns];
    const uint64_t* const partners =
        factors_.partners.elements.empty() ? nullptr : &factors_.partners.elements[row * factors_.a.columns];
    for (size_t first = 0; first < columns; first += kColumnsAtOnce, i += kColumnsAtOnce) {
      const auto right_of = [&](uint32_t k) { return (partners != nullptr ? partners[k] : k) * columns + first; };
      const auto exponents_at = [&](uint32_t k) {
        return vector_at<Exponents>(&b_.exponents[right_of(k)]) + left_exponents[k];
      };
      auto common = vector_at<Exponents>(&aligned.exponents[i]);
      for (const uint32_t k : positions) common = greater_of(common, exponents_at(k));
      std::memcpy(&aligned.exponents[i], &common, sizeof common);
      const Exponents shift = static_cast<int16_t>(adder_.kept_bits + kF32.bias()) - common;
      const auto total_of = [&](std::span<const uint32_t> some) {
        // Each product is exact as a float, and the conversion to an integer cuts it toward zero.
        std::array<Integers, 2> totals{};
        for (const uint32_t k : some) {
          const auto products = [&](uint32_t column, Exponents scales) {
            const auto right = vector_at<Floats>(&b_.significands[right_of(k) + column]);
            return __builtin_convertvector(right * left_significands[k] * std::bit_cast<Floats>(scales), Integers);
          };
          // The upper halves of powers of two. From 2^-3 down, nothing is left of a product.
          const Exponents scales = greater_of(exponents_at(k) + shift, Exponents{} + 124) << 7;
          totals[0] += products(0, __builtin_shufflevector(Exponents{}, scales, 0, 8, 1, 9, 2, 10, 3, 11));
          totals[1] += products(4, __builtin_shufflevector(Exponents{}, scales, 4, 12, 5, 13, 6, 14, 7, 15));
        }
        return std::bit_cast<std::array<int32_t, kColumnsAtOnce>>(totals);
      };
      std::ranges::copy(total_of(positions.first(std::min(positions.size(), kProductsAtOnce))), &aligned.totals[i]);
      if (positions.size() <= kProductsAtOnce) continue;
      const auto rest = total_of(positions.subspan(kProductsAtOnce));
      for (size_t column = 0; column < kColumnsAtOnce; ++column) aligned.totals[i + column] += rest[column];
    }
  }
}

template <Format Sum>
void FusedDotProduct::add_step_in(const FusedDotProduct& dot, std::span<const uint32_t> positions, uint32_t top,
                                  std::span<uint64_t> sums) {
  const int32_t least = Sum == kF32 ? dot.adder_.least_f32_exponent : dot.adder_.least_f16_exponent;
  const int32_t kept = dot.adder_.kept_bits;
  const uint32_t columns = dot.factors_.b.rows;
  Aligned aligned;
  aligned.count = sums.size();
  for (size_t i = 0; i < sums.size(); ++i)
    aligned.exponents[i] = static_cast<int16_t>(std::max(term_of(Sum, static_cast<uint32_t>(sums[i])).exponent, least));
  dot.add_products(positions, top, aligned);

  const bool has_special = dot.a_.has_special || dot.b_.has_special;
  if (Sum == kF32 && !has_special && dot.level_ != HostLevel::kReference) {
    std::array<uint32_t, kSumsAtOnce> results;
    uint32_t any_unsure = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      const auto [value, is_unsure] =
          with_addend_on_host(aligned.totals[i], static_cast<uint32_t>(sums[i]), aligned.exponents[i], kept);
      results[i] = value;
      any_unsure |= is_unsure;
    }
    if (any_unsure == 0) return void(std::copy_n(results.begin(), sums.size(), sums.begin()));
  }
  for (uint32_t i = 0; i < sums.size(); ++i) {
    const float special = has_special || is_special(Sum, static_cast<uint32_t>(sums[i]))
                              ? dot.special_sum(top + i / columns, i % columns, positions, sums[i], Sum)
                              : 0;
    sums[i] = special == 0
                  ? with_addend(Sum, static_cast<int64_t>(aligned.totals[i]), sums[i], aligned.exponents[i], kept)
              : std::isnan(special) ? Sum.canonical_nan()
                                    : Sum.infinity() | (special < 0 ? Sum.sign_bit() : 0);
  }
}

void FusedDotProduct::add_step(std::span<const uint32_t> positions, Matrix& sums, Format format) const {
  const auto add = format == kF32 ? compiled_for<add_step_in<kF32>>(level_) : compiled_for<add_step_in<kF16>>(level_);
  const uint32_t band = kSumsAtOnce / sums.columns;
  for (uint32_t top = 0; top < sums.rows; top += band)
    add(*this, positions, top, {&sums(top, 0), size_t{std::min(band, sums.rows - top)} * sums.columns});
}

}  // namespace ptxrun::numerics
