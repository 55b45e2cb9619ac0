// The tensor core's sums, against the published models written out one sum at a time, and against sums done by hand.
#include "interp/numerics/tensor_core.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace ptxrun::numerics {
namespace {

using Method = MmaMode::Method;
using Scale = MmaMode::Scale;

constexpr TensorAdder kBlackwellNarrowAdder = {32, 25, -133, -21};
constexpr TensorAdder kGroupAdder = {0, 35, -139, 0};

/// An exact value, with the exponent that it is aligned by.
struct ModelTerm {
  double value;
  int exponent;
  bool sets_exponent = value != 0;

  ModelTerm operator*(const ModelTerm& other) const {
    return {value * other.value, exponent + other.exponent, sets_exponent && other.sets_exponent};
  }
};

ModelTerm model_term(Format format, uint64_t bits) {
  const int field = static_cast<int>(format.magnitude(bits) >> format.fraction_bits);
  const int exponent = std::max(field, 1) - format.bias();
  const double fraction = std::ldexp(static_cast<double>(bits % format.least_normal()), -format.fraction_bits);
  const double size = format.is_nan(bits)        ? NAN
                      : format.is_infinite(bits) ? INFINITY
                                                 : std::ldexp(fraction + (field != 0 ? 1 : 0), exponent);
  return {format.is_negative(bits) ? -size : size, exponent};
}

ModelTerm model_scale(const Matrix& scales, uint32_t row, uint32_t k, uint32_t dense_k, Scale format) {
  if (scales.elements.empty()) return {1, 0};
  const auto byte = static_cast<int>(scales(row, k / (dense_k / scales.columns)));
  if (format == Scale::kUe4m3) return model_term(kE4m3, byte % 128);
  return {byte == 255 ? NAN : std::ldexp(1.0, byte - 127), byte - 127};
}

uint64_t model_sum(const std::vector<ModelTerm>& terms, Format format, TensorAdder adder) {
  int common = format == kF32 ? adder.least_f32_exponent : adder.least_f16_exponent;
  for (const ModelTerm& term : terms) common = term.sets_exponent ? std::max(common, term.exponent) : common;
  double sum = 0;
  for (const ModelTerm& term : terms) sum += std::trunc(std::ldexp(term.value, adder.kept_bits - common));
  if (std::isnan(sum)) return format.canonical_nan();
  const uint64_t sign = sum < 0 ? format.sign_bit() : 0;
  const double size = std::ldexp(std::abs(sum), common - adder.kept_bits);
  if (size >= std::ldexp(2.0, format.bias())) return sign | format.infinity();
  const int exponent = std::max(std::ilogb(size), 1 - format.bias());
  const int precision = std::min(format.fraction_bits, adder.kept_bits);
  const double units = std::ldexp(size, precision - exponent);
  const auto rounded = static_cast<uint64_t>(format == kF32 ? std::trunc(units) : std::nearbyint(units));
  if (rounded == 0) return 0;
  return sign | ((static_cast<uint64_t>(exponent + format.bias() - 1) << format.fraction_bits) +
                 (rounded << (format.fraction_bits - precision)));
}

uint64_t model_dot(const Factors& factors, uint32_t row, uint32_t column, uint64_t c, const MmaMode& mode) {
  const auto scales = [&](uint32_t k) {
    return model_scale(factors.a_scales, row, factors.partner(row, k), factors.b.columns, mode.scale) *
           model_scale(factors.b_scales, column, factors.partner(row, k), factors.b.columns, mode.scale);
  };
  const auto product = [&](uint32_t k) {
    return model_term(mode.a, factors.a(row, k)) * model_term(mode.b, factors.b(column, factors.partner(row, k))) *
           ModelTerm{mode.negate ? -1.0 : 1.0, 0};
  };
  std::vector<ModelTerm> terms;
  if (mode.method == Method::kGrouped) {
    for (uint32_t first = 0; first < factors.a.columns; first += 16) {
      ModelTerm group{0, 0, false};
      for (uint32_t k = first; k < first + 16; ++k)
        group = {group.value + product(k).value, 0, group.sets_exponent || product(k).value != 0};
      terms.push_back(group * scales(first));
    }
    terms.push_back(model_term(kF32, c));
    return model_sum(terms, kF32, kGroupAdder);
  }
  for (uint32_t k = 0; k < factors.a.columns; ++k) {
    terms.push_back(product(k) * scales(k));
    if (terms.size() < mode.adder.products_per_step && k + 1 < factors.a.columns) continue;
    terms.push_back(model_term(mode.d, c));
    c = model_sum(terms, mode.d, mode.adder);
    terms.clear();
  }
  return c;
}

struct MmaProblem {
  MmaMode mode;
  uint32_t k;  ///< Of the dense matrices.
  uint32_t scales = 0;
  bool sparse = false;
  uint32_t rows = 8;
  uint32_t columns = 8;
};

/// Each matrix has a character of its own: any bits, a narrow range of exponents, mostly zeros, or the largest numbers.
Matrix hard_matrix(uint32_t rows, uint32_t columns, Format format, std::mt19937_64& random) {
  const uint64_t character = random() % 8;
  const uint64_t near = random() % 2 == 0 ? format.one() : random() % (random() % 2 == 0 ? format.greatest() : 2);
  Matrix matrix(rows, columns);
  for (uint64_t& element : matrix.elements) {
    const uint64_t sign = format.sign(random());
    const uint64_t close = std::min(near + random() % (4 * format.least_normal()), format.greatest());
    element = character == 0   ? random() & low_bits(format.width())
              : character == 1 ? sign | random() % (format.greatest() + 1)
              : character == 2 ? sign | (random() % 8 == 0 ? close : 0)
              : character == 3 ? format.greatest()
              : character == 4 ? sign | (random() % 2 * format.one())
                               : sign | close;
  }
  return matrix;
}

Matrix hard_scales(uint32_t rows, uint32_t columns, Scale format, std::mt19937_64& random) {
  const uint64_t spread = std::array{1U, 8U, 40U, 256U}[random() % 4];
  const uint64_t least = format == Scale::kUe4m3 ? random() % 2 * 48 : std::array{0, 50, 110, 120, 180}[random() % 5];
  Matrix scales(rows, columns);
  for (uint64_t& byte : scales.elements) byte = random() % 200 == 0 ? 255 : (least + random() % spread) % 256;
  return scales;
}

void expect_model(const MmaProblem& problem, int rounds) {
  std::mt19937_64 random(problem.k);
  for (int round = 0; round < rounds; ++round) {
    MmaMode mode = problem.mode;
    mode.negate = round % 3 == 0;
    const uint32_t stored = problem.sparse ? problem.k / 2 : problem.k;
    Factors factors{hard_matrix(problem.rows, stored, mode.a, random),
                    hard_matrix(problem.columns, problem.k, mode.b, random)};
    if (problem.sparse) {
      factors.partners = Matrix(problem.rows, stored);
      for (size_t i = 0; i < factors.partners.elements.size(); ++i)
        factors.partners.elements[i] = i % stored * 2 + random() % 2;
    }
    if (problem.scales != 0) {
      factors.a_scales = hard_scales(problem.rows, problem.scales, mode.scale, random);
      factors.b_scales = hard_scales(problem.columns, problem.scales, mode.scale, random);
    }
    const Matrix c = hard_matrix(problem.rows, problem.columns, mode.c, random);
    Matrix expected = c;
    for (uint32_t i = 0; i < c.elements.size(); ++i)
      expected.elements[i] = model_dot(factors, i / c.columns, i % c.columns, c.elements[i], mode);
    for (int level = 0; level <= static_cast<int>(best_host_level()); ++level) {
      mode.host_level = static_cast<HostLevel>(level);
      Matrix sums = c;
      multiply_accumulate(factors, sums, mode);
      ASSERT_EQ(sums.elements, expected.elements)
          << "factors of " << mode.a.width() << " and " << mode.b.width() << " bits, K " << problem.k << ", "
          << problem.scales << " scales, round " << round << ", level " << level;
    }
  }
}

MmaMode fused_mode(Format a, Format b, Format sum, TensorAdder adder) {
  return {.a = a, .b = b, .c = sum, .d = sum, .integer_a = {}, .integer_b = {}, .adder = adder};
}

MmaMode grouped_mode(Scale scale) {
  MmaMode mode = fused_mode(kE2m1, kE2m1, kF32, {});
  mode.method = Method::kGrouped;
  mode.scale = scale;
  return mode;
}

TEST(TensorCore, StepsFollowTheModel) {
  for (const bool sparse : {false, true}) {
    for (const Format sum : {kF32, kF16}) {
      expect_model({fused_mode(kF16, kF16, sum, {8, 24, -132, -20}), 32, 0, sparse}, 30);
      expect_model({fused_mode(kE4m3, kE5m2, sum, {16, 13, -132, -20}), 64, 0, sparse}, 20);
    }
    expect_model({fused_mode(kBf16, kBf16, kF32, {16, 25, -133, -21}), 32, 0, sparse}, 40);
    expect_model({fused_mode(kTf32, kTf32, kF32, {4, 24, -132, -20}), 16, 0, sparse}, 40);
  }
}

TEST(TensorCore, DenseTilesFollowTheModel) {
  const auto expect_tiles = [](Format a, Format b, TensorAdder adder, uint32_t k) {
    expect_model({fused_mode(a, b, kF32, adder), k, 0, false, 16, 8}, 150);
    expect_model({fused_mode(a, b, kF32, adder), k, 0, false, 32, 24}, 10);
  };
  for (const Format half : {kF16, kBf16}) {
    expect_tiles(half, half, {8, 24, -132, -20}, 16);
    expect_tiles(half, half, {16, 25, -133, -21}, 16);
  }
  expect_tiles(kTf32, kTf32, {4, 24, -132, -20}, 8);
  expect_tiles(kTf32, kTf32, {8, 25, -133, -21}, 8);
  for (const auto& [a, b] : {std::pair(kE4m3, kE4m3), {kE4m3, kE5m2}, {kE5m2, kE5m2}}) {
    for (const TensorAdder adder : {TensorAdder{16, 13, -132, -20}, {32, 13, -133, -21}, kBlackwellNarrowAdder})
      expect_tiles(a, b, adder, 32);
  }
}

TEST(TensorCore, NarrowFormatsFollowTheModel) {
  for (const Format a : {kE5m2, kE4m3, kE3m2, kE2m3, kE2m1}) {
    for (const Format b : {kE5m2, kE4m3, kE3m2, kE2m3, kE2m1}) {
      const bool sparse = a.exponent_bits < b.exponent_bits;
      const uint32_t k = sparse ? 64 : 32;
      expect_model({fused_mode(a, b, kF32, kBlackwellNarrowAdder), k, 0, sparse}, 6);
      expect_model({fused_mode(a, b, kF16, kBlackwellNarrowAdder), k, 0, sparse}, 6);
      expect_model({fused_mode(a, b, kF32, kBlackwellNarrowAdder), k, 1, sparse}, 20);
    }
  }
}

TEST(TensorCore, GroupsFollowTheModel) {
  for (const auto& [k, scales] : {std::pair(64U, 2U), {64, 4}, {96, 3}, {96, 6}, {128, 2}, {128, 4}}) {
    for (const Scale scale : {Scale::kUe8m0, Scale::kUe4m3})
      expect_model({grouped_mode(scale), k, scales, k == 128}, 40);
  }
}

TEST(TensorCore, LargeMatricesFollowTheModel) {
  expect_model({fused_mode(kE4m3, kE2m1, kF32, kBlackwellNarrowAdder), 32, 1, false, 24, 104}, 2);
  expect_model({grouped_mode(Scale::kUe4m3), 64, 4, false, 8, 256}, 1);
}

/// Row 0 of A, column 0 of B and their scales start with these, and the rest is zero.
float first_sum(const MmaMode& mode, const std::vector<std::vector<uint64_t>>& a_b_and_scales, float c) {
  const auto matrix = [&](size_t index, size_t columns) {
    Matrix result(8, static_cast<uint32_t>(columns));
    std::ranges::copy(a_b_and_scales[index], result.elements.begin());
    return result;
  };
  const size_t k = mode.method == Method::kGrouped ? 64 : 32;
  Factors factors{matrix(0, k), matrix(1, k)};
  if (a_b_and_scales.size() > 2) {
    factors.a_scales = matrix(2, a_b_and_scales[2].size());
    factors.b_scales = matrix(3, a_b_and_scales[3].size());
  }
  Matrix sums(8, 8);
  sums(0, 0) = std::bit_cast<uint32_t>(c);
  multiply_accumulate(factors, sums, mode);
  return std::bit_cast<float>(static_cast<uint32_t>(sums(0, 0)));
}

TEST(TensorCore, ThirtyTwoLargeProductsAreSummedExactly) {
  const std::vector<uint64_t> largest(32, 0b011111);  // 7.5
  EXPECT_EQ(first_sum(fused_mode(kE2m3, kE2m3, kF32, kBlackwellNarrowAdder), {largest, largest}, 0), 1800);
}

// In e2m1, 2 is 1.0 and 10 is -1.0.
TEST(TensorCore, AGroupThatCancelsIsAlignedAndAGroupOfZerosIsNot) {
  const MmaMode mode = grouped_mode(Scale::kUe8m0);
  const std::vector<uint64_t> one = {127, 127};
  EXPECT_EQ(first_sum(mode, {{2, 10}, {2, 2}, {127 + 35, 127}, one}, 1.5), 1);
  EXPECT_EQ(first_sum(mode, {{2, 10}, {2, 2}, {127 + 36, 127}, one}, 1.5), 0);
  EXPECT_EQ(first_sum(mode, {{2, 0}, {0, 2}, {127 + 36, 127}, one}, 1.5), 1.5);
  EXPECT_EQ(first_sum(grouped_mode(Scale::kUe4m3), {{2}, {2}, {0x80, 0, 0, 0}, {0x7E, 0, 0, 0}}, 0x1p-60F), 0x1p-60F);
}

TEST(TensorCore, ANanScaleSpoilsEvenZeros) {
  EXPECT_TRUE(std::isnan(first_sum(grouped_mode(Scale::kUe8m0), {{}, {}, {127, 255}, {127, 127}}, 1)));
  EXPECT_TRUE(std::isnan(first_sum(grouped_mode(Scale::kUe4m3), {{}, {}, {1, 1, 1, 1}, {1, 1, 0x7F, 1}}, 1)));
  EXPECT_TRUE(std::isnan(first_sum(fused_mode(kE2m1, kE2m1, kF32, kBlackwellNarrowAdder), {{}, {}, {127}, {255}}, 1)));
}

TEST(TensorCore, ScalesMayLeaveTheRangeOfF32) {
  const MmaMode fused = fused_mode(kE2m1, kE2m1, kF32, kBlackwellNarrowAdder);
  EXPECT_EQ(first_sum(fused, {{2}, {2}, {254}, {0}}, 0), 1);
  EXPECT_EQ(first_sum(fused, {{2}, {10}, {254}, {128}}, 0), -std::numeric_limits<float>::infinity());
  EXPECT_EQ(first_sum(fused, {{2, 2}, {2, 10}, {254}, {254}}, 1), 0);
  // 6 * 6 * 2^-153 is 2.25 times the least subnormal.
  EXPECT_EQ(first_sum(grouped_mode(Scale::kUe8m0), {{7}, {7}, {0, 0}, {101, 0}}, 0), 0x1p-148F);
}

}  // namespace
}  // namespace ptxrun::numerics
