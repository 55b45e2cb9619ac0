#include "interp/numerics/tensor_core.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "interp/numerics/dense_tile.h"
#include "interp/numerics/float_unit.h"
#include "interp/numerics/fused_sum.h"
#include "interp/numerics/grouped_sum.h"
#include "interp/numerics/host_float.h"
#include "interp/numerics/soft_float.h"

namespace ptxrun::numerics {
namespace {

using Method = MmaMode::Method;

void convert_all(Matrix& matrix, Format to, Format from, Rounding rounding = Rounding::kNearestEven) {
  if (to == from) return;
  for (uint64_t& element : matrix.elements) element = convert(to, from, element, rounding);
}

void fused(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  const Format working = mode.c == mode.d ? mode.d : kF32;
  convert_all(sums, working, mode.c);
  const FusedDotProduct dot(factors, mode.a, mode.b, mode.negate, mode.adder, mode.host_level);
  std::vector<uint32_t> positions(std::min<uint32_t>(mode.adder.products_per_step, factors.a.columns));
  for (uint32_t first = 0; first < factors.a.columns; first += static_cast<uint32_t>(positions.size())) {
    std::iota(positions.begin(), positions.end(), first);
    dot.add_step(positions, sums, working);
  }
  convert_all(sums, mode.d, working, mode.saturate ? Rounding::kTowardZero : Rounding::kNearestEven);
}

template <Format From>
Matrix widened(Matrix matrix) {
  static const auto kHalves = [] {
    std::array<uint16_t, 256> halves{};
    for (size_t bits = 0; bits < halves.size(); ++bits)
      halves[bits] = static_cast<uint16_t>(convert(kF16, From, bits, {}));
    return halves;
  }();
  for (uint64_t& element : matrix.elements) element = kHalves[element];
  return matrix;
}

/// One step for the lower half of each register and one for the upper; C is added last, by an ordinary addition.
void through_half(const Factors& narrow, Matrix& sums, const MmaMode& mode) {
  const auto widen = [](const Matrix& matrix, Format from) {
    return from == kE4m3 ? widened<kE4m3>(matrix) : widened<kE5m2>(matrix);
  };
  const Factors factors{widen(narrow.a, mode.a), widen(narrow.b, mode.b), narrow.partners};
  const FusedDotProduct dot(factors, kF16, kF16, false, mode.adder, mode.host_level);
  Matrix products(sums.rows, sums.columns);
  std::vector<uint32_t> positions(factors.a.columns / 2);
  for (const uint32_t half : {0U, 2U}) {
    for (uint32_t i = 0; i < positions.size(); ++i) positions[i] = i / 2 * 4 + half + i % 2;
    dot.add_step(positions, products, mode.d);
  }
  for (size_t i = 0; i < sums.elements.size(); ++i)
    sums.elements[i] = add(mode.d, sums.elements[i], products.elements[i], {});
}

/// Replaces each sum with `dot(c, pair)`, where `pair(k)` gives the two factors at a position.
template <class Dot>
void for_each_sum(const Factors& factors, Matrix& sums, const Dot& dot) {
  for (uint32_t row = 0; row < sums.rows; ++row) {
    for (uint32_t column = 0; column < sums.columns; ++column) {
      sums(row, column) = dot(sums(row, column), [&](uint32_t k) {
        return std::pair(factors.a(row, k), factors.b(column, factors.partner(row, k)));
      });
    }
  }
}

void scalar(Factors factors, Matrix& sums, const MmaMode& mode) {
  convert_all(factors.a, kF32, kF16);
  convert_all(factors.b, kF32, kF16);
  convert_all(sums, kF32, mode.c);
  for_each_sum(factors, sums, [&](uint64_t c, const auto& pair) {
    const auto chain = [&](uint64_t sum, uint32_t begin, uint32_t end) {
      for (uint32_t k = begin; k < end; ++k) sum = multiply_add(kF32, pair(k).first, pair(k).second, sum, {});
      return sum;
    };
    if (mode.d == kF32) return add(kF32, c, chain(0, 0, 4), {});
    return add(kF32, add(kF32, c, chain(kF32.sign_bit(), 0, 2), {}), chain(kF32.sign_bit(), 2, 4), {});
  });
  convert_all(sums, mode.d, kF32);
}

void chain(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  const bool is_on_host = mode.host_level != HostLevel::kReference && mode.rounding == Rounding::kNearestEven;
  for_each_sum(factors, sums, [&](uint64_t sum, const auto& pair) {
    for (uint32_t k = 0; k < factors.a.columns; ++k) {
      const auto [a, b] = pair(k);
      sum = is_on_host ? host::multiply_add(a, b, sum) : float_multiply_add(a, b, sum, {kF64, mode.rounding});
    }
    return sum;
  });
}

template <class Combine>
void count_bits(const Factors& factors, Matrix& sums, const Combine& combine) {
  for_each_sum(factors, sums, [&](uint64_t sum, const auto& pair) {
    for (uint32_t k = 0; k < factors.a.columns; ++k) sum += std::popcount(combine(pair(k).first, pair(k).second));
    return static_cast<uint32_t>(sum);
  });
}

std::vector<int16_t> values_of(const Matrix& matrix, IntegerFormat format) {
  const Resize to_short({16, true}, format);
  std::vector<int16_t> values(matrix.elements.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<int16_t>(resize<uint32_t>(matrix.elements[i], to_short));
  return values;
}

void integer_mma(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  const std::vector<int16_t> a = values_of(factors.a, mode.integer_a);
  const std::vector<int16_t> b = values_of(factors.b, mode.integer_b);
  for (uint32_t row = 0; row < sums.rows; ++row) {
    const int16_t* const left = &a[size_t{row} * factors.a.columns];
    for (uint32_t column = 0; column < sums.columns; ++column) {
      const int16_t* const right = &b[size_t{column} * factors.b.columns];
      int32_t dot = 0;
      for (uint32_t k = 0; k < factors.a.columns; ++k) dot += left[k] * right[factors.partner(row, k)];
      const int64_t sum = int64_t{static_cast<int32_t>(sums(row, column))} + dot;
      sums(row, column) = static_cast<uint32_t>(mode.saturate ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum);
    }
  }
}

}  // namespace

void multiply_accumulate(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  if (!multiply_by_tiles(factors, sums, mode)) multiply_without_tiles(factors, sums, mode);
}

void multiply_without_tiles(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  switch (mode.method) {
    case Method::kGrouped: return add_scaled_groups(factors, sums, mode);
    case Method::kFused: return fused(factors, sums, mode);
    case Method::kThroughHalf: return through_half(factors, sums, mode);
    case Method::kScalar: return scalar(factors, sums, mode);
    case Method::kChain: return compiled_for<chain>(mode.host_level)(factors, sums, mode);
    case Method::kInteger: return compiled_for<integer_mma>(mode.host_level)(factors, sums, mode);
    case Method::kAndCount: return count_bits(factors, sums, std::bit_and());
    case Method::kXorCount: return count_bits(factors, sums, std::bit_xor());
  }
}

}  // namespace ptxrun::numerics
