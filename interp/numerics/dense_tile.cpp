#include "interp/numerics/dense_tile.h"

#include <cmath>
#include <memory>

#include "interp/numerics/host_float.h"

namespace ptxrun::numerics {
namespace {

using Method = MmaMode::Method;

// The exponents of zero, and of an infinity or a NaN. A sum of two exponents still shows either.
constexpr int32_t kOfZero = -1000;
constexpr int32_t kOfSpecial = 3000;
// With its greatest exponent between these, every term of a step that survives the cut is an exact and normal float.
constexpr int32_t kLeastExponent = -90;
constexpr int32_t kGreatestExponent = 120;

constexpr uint32_t elements_in_word(Format format) { return 32 / std::bit_ceil(format.width()); }

float two_to_the(int32_t exponent) { return std::bit_cast<float>((exponent + kF32.bias()) << kF32.fraction_bits); }

template <Format Factor>
int32_t exponent_of(uint32_t bits) {
  const uint32_t magnitude = bits & static_cast<uint32_t>(Factor.sign_bit() - 1);
  const int32_t exponent = std::max(static_cast<int32_t>(magnitude >> Factor.fraction_bits), 1) - Factor.bias();
  return magnitude == 0 ? kOfZero : magnitude > static_cast<uint32_t>(Factor.greatest()) ? kOfSpecial : exponent;
}

template <Format Factor, uint32_t Rows>
void decode_as(TileFactor<Rows>& tile, bool negate) {
  constexpr uint32_t kCount = elements_in_word(Factor);
  constexpr auto kLeastNormal = static_cast<uint32_t>(Factor.least_normal());
  const uint32_t negation = negate ? 1U << 31 : 0;
  for (uint32_t element = 0; element < kCount; ++element) {
    for (uint32_t i = 0; i < tile.words.size(); ++i) {
      // A tf32 lies in the upper bits of its word.
      const uint32_t bits = tile.words[i] << (32 / kCount * (kCount - 1 - element)) >> (32 - Factor.width());
      const uint32_t magnitude = bits & static_cast<uint32_t>(Factor.sign_bit() - 1);
      uint32_t size = magnitude << (kF32.fraction_bits - Factor.fraction_bits);
      if constexpr (Factor.exponent_bits != kF32.exponent_bits) {
        const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * two_to_the(1 - Factor.bias() - Factor.fraction_bits);
        size = magnitude < kLeastNormal ? std::bit_cast<uint32_t>(subnormal) : size + ((kF32.bias() - Factor.bias()) << kF32.fraction_bits);
      }
      tile.values[element][i] = std::bit_cast<float>(size | (bits >> (Factor.width() - 1) << 31 ^ negation));
      tile.exponents[element][i] = exponent_of<Factor>(bits);
    }
  }
}

/// As the f16 that the compiler converts it to, in which no e4m3 is subnormal.
template <uint32_t Rows>
void normalize_e4m3(TileFactor<Rows>& tile) {
  for (uint32_t element = 0; element < tile.values.size(); ++element) {
    for (uint32_t i = 0; i < tile.words.size(); ++i) {
      int32_t& exponent = tile.exponents[element][i];
      exponent = exponent == kOfSpecial ? kOfSpecial : exponent_of<kF32>(std::bit_cast<uint32_t>(tile.values[element][i]));
    }
  }
}

template <uint32_t Rows>
void decode_tile(TileFactor<Rows>& tile, Format format, bool negate, const MmaMode& mode) {
  if (format == kF16) return decode_as<kF16>(tile, negate);
  if (format == kBf16) return decode_as<kBf16>(tile, negate);
  if (format == kTf32) return decode_as<kTf32>(tile, negate);
  if (format == kE5m2) return decode_as<kE5m2>(tile, negate);
  decode_as<kE4m3>(tile, negate);
  if (mode.method == Method::kThroughHalf) normalize_e4m3(tile);
}

/// The products of one step: those of some elements of some words.
struct StepTerms {
  uint32_t first_element;
  uint32_t first_word;
};

/// Adds one step's products to a column of sums. Returns nonzero if some sum is then not to be trusted.
template <uint32_t Elements, uint32_t Words>
uint32_t add_step(const LeftTile& left, const RightTile& right, uint32_t column, StepTerms terms, int32_t kept, uint32_t* __restrict sums) {
  constexpr uint32_t kCount = Elements * Words;
  // The total of this many cut products fits in 32 bits.
  constexpr uint32_t kAtOnce = 16;
  // The addend is below 2^26, and a float's rounding is far less.
  constexpr float kMostTotal = 0x1p31F - 0x1p27F;
  const uint32_t own_left = terms.first_word * kTileRows;
  const uint32_t own_right = column * kTileWords + terms.first_word;
  const auto mask = static_cast<uint32_t>(~low_bits(static_cast<uint32_t>(std::max(kF32.fraction_bits - kept, 0))));
  uint32_t is_unsure = 0;
  for (uint32_t row = 0; row < kTileRows; ++row) {
    int32_t greatest = exponent_of<kF32>(sums[row]);
#pragma GCC unroll 32
    for (uint32_t k = 0; k < kCount; ++k) {
      const uint32_t element = terms.first_element + k / Words;
      greatest = std::max(greatest, left.exponents[element][own_left + k % Words * kTileRows + row] + right.exponents[element][own_right + k % Words]);
    }
    const int32_t common = std::min(std::max(greatest, kLeastExponent), kGreatestExponent);
    const bool has_terms = greatest > kOfZero / 2;
    // Zero keeps the conversions in range.
    const float scale = common == greatest ? two_to_the(kept - common) : 0;
    std::array<uint32_t, 2> totals = {};
#pragma GCC unroll 32
    for (uint32_t k = 0; k < kCount; ++k) {
      const uint32_t element = terms.first_element + k / Words;
      const float product = left.values[element][own_left + k % Words * kTileRows + row] * right.values[element][own_right + k % Words];
      totals[k / kAtOnce] += static_cast<uint32_t>(static_cast<int32_t>(product * scale));
    }
    const float estimate = static_cast<float>(static_cast<int32_t>(totals[0])) + static_cast<float>(static_cast<int32_t>(totals[1]));
    const auto addend = static_cast<uint32_t>(static_cast<int32_t>(std::bit_cast<float>(sums[row]) * scale));
    const auto total = static_cast<int32_t>(totals[0] + totals[1] + addend);
    // The conversion rounds to nearest, and the adder toward zero.
    const auto nearest = static_cast<float>(total);
    const uint32_t is_above = std::abs(static_cast<int32_t>(nearest)) > std::abs(total) ? 1 : 0;
    const auto cut = std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - is_above) & mask);
    sums[row] = std::bit_cast<uint32_t>(cut * two_to_the(common - kept));
    is_unsure |= (static_cast<uint32_t>(has_terms) & static_cast<uint32_t>(common != greatest)) | static_cast<uint32_t>(std::abs(estimate) > kMostTotal);
  }
  return is_unsure;
}

template <uint32_t Elements, uint32_t Words>
uint32_t add_steps(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  uint32_t is_unsure = 0;
  for (uint32_t word = 0; word < kTileWords; word += Words) {
    for (uint32_t column = 0; column < kTileColumns; ++column)
      is_unsure |= add_step<Elements, Words>(left, right, column, {0, word}, mode.adder.kept_bits, &sums.at(0, column));
  }
  return is_unsure;
}

/// One step for the lower half of each word and one for the upper. C is added last, by an ordinary addition.
uint32_t add_through_half(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  uint32_t is_unsure = 0;
  SumTile products{};
  for (uint32_t element = 0; element < 4; element += 2) {
    for (uint32_t column = 0; column < kTileColumns; ++column)
      is_unsure |= add_step<2, kTileWords>(left, right, column, {element, 0}, mode.adder.kept_bits, &products.at(0, column));
  }
  for (uint32_t column = 0; column < kTileColumns; ++column) {
    for (uint32_t row = 0; row < kTileRows; ++row)
      sums.at(row, column) = host::add(sums.at(row, column), products.at(row, column));
  }
  return is_unsure;
}

[[gnu::noinline]] void multiply_in_general(const LeftTile& left, const RightTile& right, SumTile& tile, const MmaMode& mode) {
  const uint32_t count = elements_in_word(mode.a);
  const uint32_t width = mode.a.width();
  Factors factors{Matrix(kTileRows, kTileWords * count), Matrix(kTileColumns, kTileWords * count)};
  for (uint32_t k = 0; k < factors.a.columns; ++k) {
    const auto element_of = [&](uint32_t word) { return word << (32 / count * (count - 1 - k % count)) >> (32 - width); };
    for (uint32_t row = 0; row < kTileRows; ++row) factors.a(row, k) = element_of(left.words[k / count * kTileRows + row]);
    for (uint32_t column = 0; column < kTileColumns; ++column) factors.b(column, k) = element_of(right.words[column * kTileWords + k / count]);
  }
  Matrix sums(kTileRows, kTileColumns);
  for (uint32_t i = 0; i < sums.elements.size(); ++i) sums.elements[i] = tile.at(i / kTileColumns, i % kTileColumns);
  multiply_without_tiles(factors, sums, mode);
  for (uint32_t i = 0; i < sums.elements.size(); ++i) tile.at(i / kTileColumns, i % kTileColumns) = static_cast<uint32_t>(sums.elements[i]);
}

void multiply_tile(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  SumTile results = sums;
  const uint32_t count = elements_in_word(mode.a);
  const bool is_one_step = mode.adder.products_per_step >= count * kTileWords;
  const uint32_t is_unsure = mode.method == Method::kThroughHalf ? add_through_half(left, right, results, mode)
                             : count == 1 ? (is_one_step ? add_steps<1, 8>(left, right, results, mode) : add_steps<1, 4>(left, right, results, mode))
                             : count == 2 ? (is_one_step ? add_steps<2, 8>(left, right, results, mode) : add_steps<2, 4>(left, right, results, mode))
                                          : (is_one_step ? add_steps<4, 8>(left, right, results, mode) : add_steps<4, 4>(left, right, results, mode));
  if (is_unsure != 0) return multiply_in_general(left, right, sums, mode);
  sums = results;
}

template <uint32_t Count>
void pack_words(const uint64_t* row, uint32_t width, uint32_t* words, uint32_t stride) {
  for (size_t word = 0; word < kTileWords; ++word) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < Count; ++i) bits |= static_cast<uint32_t>(row[word * Count + i]) << (32 / Count * (i + 1) - width);
    words[word * stride] = bits;
  }
}

void multiply_matrices(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  const uint32_t count = elements_in_word(mode.a);
  const auto pack = [&](const Matrix& factor, size_t row, uint32_t* words, uint32_t stride) {
    const uint64_t* const elements = &factor.elements[row * factor.columns];
    const uint32_t width = mode.a.width();
    count == 1 ? pack_words<1>(elements, width, words, stride) : count == 2 ? pack_words<2>(elements, width, words, stride) : pack_words<4>(elements, width, words, stride);
  };
  const uint32_t left_count = sums.rows / kTileRows;
  const auto lefts = std::make_unique_for_overwrite<LeftTile[]>(left_count);  // NOLINT(modernize-avoid-c-arrays): a vector would clear them.
  for (uint32_t row = 0; row < sums.rows; ++row) pack(factors.a, row, &lefts[row / kTileRows].words[row % kTileRows], kTileRows);
  for (uint32_t i = 0; i < left_count; ++i) decode(lefts[i], mode);
  const size_t columns = sums.columns;
  for (size_t first = 0; first < columns; first += kTileColumns) {
    RightTile right;
    for (size_t column = 0; column < kTileColumns; ++column) pack(factors.b, first + column, &right.words[column * kTileWords], 1);
    decode(right, mode);
    for (uint32_t i = 0; i < left_count; ++i) {
      uint64_t* const corner = &sums.elements[size_t{i} * kTileRows * columns + first];
      SumTile tile;
      for (size_t row = 0; row < kTileRows; ++row) {
        for (size_t column = 0; column < kTileColumns; ++column) tile.at(row, column) = static_cast<uint32_t>(corner[row * columns + column]);
      }
      multiply_accumulate(lefts[i], right, tile, mode);
      for (size_t row = 0; row < kTileRows; ++row) {
        for (size_t column = 0; column < kTileColumns; ++column) corner[row * columns + column] = tile.at(row, column);
      }
    }
  }
}

}  // namespace

bool suits_tiles(const MmaMode& mode, uint32_t k) {
  const auto is_factor = [](Format format) { return format == kF16 || format == kBf16 || format == kTf32 || format == kE4m3 || format == kE5m2; };
  if (mode.host_level == HostLevel::kReference || mode.c != kF32 || mode.d != kF32 || !is_factor(mode.a) || !is_factor(mode.b) ||
      mode.a.width() != mode.b.width() || k != elements_in_word(mode.a) * kTileWords)
    return false;
  return (mode.method == Method::kFused || mode.method == Method::kThroughHalf) && 2U * mode.adder.products_per_step >= k;
}

void decode(LeftTile& tile, const MmaMode& mode) { compiled_for<decode_tile<kTileRows>>(mode.host_level)(tile, mode.a, mode.negate, mode); }

void decode(RightTile& tile, const MmaMode& mode) { compiled_for<decode_tile<kTileColumns>>(mode.host_level)(tile, mode.b, false, mode); }

void multiply_accumulate(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  compiled_for<multiply_tile>(mode.host_level)(left, right, sums, mode);
}

bool multiply_by_tiles(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  if (!factors.partners.elements.empty() || !factors.a_scales.elements.empty() || sums.rows % kTileRows != 0 || !suits_tiles(mode, factors.a.columns))
    return false;
  multiply_matrices(factors, sums, mode);
  return true;
}

}  // namespace ptxrun::numerics
