// Every value here is an exact f64: a scaled group has 20 bits, and the aligned total fewer than 51.
#include "interp/numerics/grouped_sum.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "interp/numerics/float_value.h"

namespace ptxrun::numerics {
namespace {

constexpr uint32_t kGroupSize = 16;
constexpr double kLastKeptBit = 0x1p-35;
constexpr double kLeastPower = 0x1p-139;

constexpr uint32_t kColumnsAtOnce = 8;
using Shorts [[gnu::vector_size(16)]] = int16_t;
using Doubles = std::array<double, kColumnsAtOnce>;

/// Twice an e2m1 number, which is an integer.
int16_t doubled(uint64_t bits) {
  const auto magnitude = static_cast<int>(bits & 7);
  const int size = magnitude + std::max(magnitude - 4, 0) + 2 * std::max(magnitude - 6, 0);
  return static_cast<int16_t>((bits & 8) != 0 ? -size : size);
}

/// 2 to a number's exponent, which for a subnormal is that of `least_normal`. Zero, infinity and NaN give zero.
double power_of(double number, double least_normal) {
  const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(number) & kF64.infinity());
  return power > 0 && power <= std::numeric_limits<double>::max() ? std::max(power, least_normal) : 0;
}

/// The scales of a factor, with those of one block of K side by side.
struct Scales {
  Scales(const Matrix& bytes, MmaMode::Scale format) : values(bytes.elements.size()), powers(values.size()) {
    const bool is_ue8m0 = format == MmaMode::Scale::kUe8m0;
    for (uint32_t row = 0; row < bytes.rows; ++row) {
      for (uint32_t block = 0; block < bytes.columns; ++block) {
        const size_t i = size_t{block} * bytes.rows + row;
        values[i] = is_ue8m0 ? from_ue8m0(bytes(row, block)) : from_ue4m3(bytes(row, block));
        powers[i] = power_of(values[i], is_ue8m0 ? 0 : two_to(1 - kE4m3.bias()));
      }
    }
  }

  static double from_ue8m0(uint64_t byte) {
    return byte == kNanScale ? std::numeric_limits<double>::quiet_NaN() : two_to(static_cast<int>(byte) - kF32.bias());
  }
  /// The byte's top bit is ignored.
  static double from_ue4m3(uint64_t byte) {
    if (kE4m3.is_nan(byte)) return std::numeric_limits<double>::quiet_NaN();
    const auto biased = static_cast<int>(kE4m3.magnitude(byte) >> kE4m3.fraction_bits);
    const auto significand = static_cast<int>(byte % kE4m3.least_normal() + (biased != 0 ? kE4m3.least_normal() : 0));
    return significand * two_to(std::max(biased, 1) - kE4m3.bias() - kE4m3.fraction_bits);
  }

  std::vector<double> values;
  std::vector<double> powers;
};

/// Toward zero, except that it overflows to infinity. A zero is positive.
uint32_t truncated_f32(double sum) {
  const auto normal =
      std::bit_cast<double>(std::bit_cast<uint64_t>(sum) & ~low_bits(kF64.fraction_bits - kF32.fraction_bits));
  const double subnormal = std::trunc(sum * 0x1p149) * 0x1p-149 + 0.0;
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(std::abs(sum) < 0x1p-126 ? subnormal : normal));
  return std::isnan(sum) ? static_cast<uint32_t>(kF32.canonical_nan()) : bits;
}

class GroupedDotProduct {
 public:
  GroupedDotProduct(const Factors& factors, const MmaMode& mode)
      : factors_(factors),
        group_size_(std::min(kGroupSize, factors.a.columns / factors.a_scales.columns)),
        groups_in_block_(factors.a.columns / factors.a_scales.columns / group_size_),
        unit_(mode.negate ? -0.25 : 0.25),
        a_(factors.a.elements.size()),
        b_(factors.b.elements.size()),
        a_scales_(factors.a_scales, mode.scale),
        b_scales_(factors.b_scales, mode.scale),
        groups_(factors.a.columns / group_size_) {
    std::ranges::transform(factors.a.elements, a_.begin(), [](uint64_t bits) { return doubled(bits); });
    std::ranges::transform(factors.b.elements, b_.begin(), [](uint64_t bits) { return doubled(bits); });
    b_ = transposed(b_, factors.b.rows, factors.b.columns);
  }

  /// Adds to the `kColumnsAtOnce` sums that start at a row and column.
  void add(uint32_t row, uint32_t column, uint64_t* sums) {
    Doubles totals;
    Doubles greatest;
    for (uint32_t i = 0; i < kColumnsAtOnce; ++i) {
      totals[i] = std::bit_cast<float>(static_cast<uint32_t>(sums[i]));
      greatest[i] = std::max(power_of(totals[i], 0x1p-126), kLeastPower);
    }
    for (uint32_t group = 0; group < groups_.size(); ++group) groups_[group] = scaled(group, row, column, greatest);

    Doubles inverses;
    for (uint32_t i = 0; i < kColumnsAtOnce; ++i) {
      inverses[i] = 1 / (greatest[i] * kLastKeptBit);
      totals[i] = std::trunc(totals[i] * inverses[i]);
    }
    for (const Doubles& group : groups_) {
      for (uint32_t i = 0; i < kColumnsAtOnce; ++i) totals[i] += std::trunc(group[i] * inverses[i]);
    }
    for (uint32_t i = 0; i < kColumnsAtOnce; ++i) sums[i] = truncated_f32(totals[i] * greatest[i] * kLastKeptBit);
  }

 private:
  /// A group's sums times their scales. One that has a nonzero product raises `greatest`, even if it cancels.
  Doubles scaled(uint32_t group, uint32_t row, uint32_t column, Doubles& greatest) const {
    Shorts sums{};
    Shorts any{};
    for (uint32_t k = group * group_size_; k < (group + 1) * group_size_; ++k) {
      const int16_t* const right = &b_[size_t{factors_.partner(row, k)} * factors_.b.rows + column];
      const Shorts products =
          load_as<Shorts>(reinterpret_cast<const std::byte*>(right)) * a_[size_t{row} * factors_.a.columns + k];
      sums += products;
      any |= products;
    }
    const size_t block = group / groups_in_block_;
    const size_t left = block * factors_.a.rows + row;
    const size_t right = block * factors_.b.rows + column;
    Doubles values;
    for (uint32_t i = 0; i < kColumnsAtOnce; ++i) {
      values[i] = sums[i] * (unit_ * a_scales_.values[left]) * b_scales_.values[right + i];
      const double power = a_scales_.powers[left] * b_scales_.powers[right + i];
      greatest[i] = std::max(greatest[i], any[i] != 0 ? power : 0);
    }
    return values;
  }

  const Factors& factors_;
  uint32_t group_size_;
  uint32_t groups_in_block_;
  double unit_;  ///< Of a product of doubled factors.
  std::vector<int16_t> a_;
  std::vector<int16_t> b_;  ///< By K, so that neighbouring sums vectorize.
  Scales a_scales_;
  Scales b_scales_;
  std::vector<Doubles> groups_;
};

void add_all(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  GroupedDotProduct dot(factors, mode);
  for (uint32_t row = 0; row < sums.rows; ++row) {
    for (uint32_t column = 0; column < sums.columns; column += kColumnsAtOnce) dot.add(row, column, &sums(row, column));
  }
}

}  // namespace

void add_scaled_groups(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  compiled_for<add_all>(mode.host_level)(factors, sums, mode);
}

}  // namespace ptxrun::numerics
