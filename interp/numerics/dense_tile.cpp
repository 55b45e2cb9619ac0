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

constexpr uint32_t elements_in_word(Format format) { return format.width() > 16 ? 1 : format.width() > 8 ? 2 : 4; }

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
        const float subnormal =
            static_cast<float>(static_cast<int32_t>(magnitude)) * two_to_the(1 - Factor.bias() - Factor.fraction_bits);
        size = magnitude < kLeastNormal ? std::bit_cast<uint32_t>(subnormal)
                                        : size + ((kF32.bias() - Factor.bias()) << kF32.fraction_bits);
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
      exponent =
          exponent == kOfSpecial ? kOfSpecial : exponent_of<kF32>(std::bit_cast<uint32_t>(tile.values[element][i]));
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

/// Vectors of as many rows as the host's have lanes. They stay within one function, since the hosts pass them
/// differently.
template <uint32_t Lanes>
struct Vectors {
  using Floats [[gnu::vector_size(4 * Lanes), gnu::aligned(4), gnu::may_alias]] = float;
  using Integers [[gnu::vector_size(4 * Lanes), gnu::aligned(4), gnu::may_alias]] = int32_t;
  using Words [[gnu::vector_size(4 * Lanes), gnu::aligned(4), gnu::may_alias]] = uint32_t;
};

/// Adds one step's products to the sums. Returns true if some sum is then not to be trusted.
template <uint32_t Lanes, uint32_t Elements, uint32_t WordCount>
bool add_step(const LeftTile& left, const RightTile& right, StepTerms terms, int32_t kept, SumTile& sums) {
  using Floats = typename Vectors<Lanes>::Floats;
  using Integers = typename Vectors<Lanes>::Integers;
  using Words = typename Vectors<Lanes>::Words;
  constexpr uint32_t kCount = Elements * WordCount;
  // The total of 16 cut products fits in 32 bits.
  constexpr uint32_t kAtOnce = std::min(kCount, 16U);
  // It leaves room for the addend, which is below 2^26.
  constexpr float kMostTotal = 0x1p31F - 0x1p27F;
  const auto mask = static_cast<int32_t>(~low_bits(static_cast<uint32_t>(std::max(kF32.fraction_bits - kept, 0))));
  Integers is_unsure{};
  for (uint32_t row = 0; row < kTileRows; row += Lanes) {
    for (uint32_t column = 0; column < kTileColumns; ++column) {
      const size_t own_left = size_t{terms.first_word} * kTileRows + row;
      const size_t own_right = size_t{column} * kTileWords + terms.first_word;
      auto& sum = reinterpret_cast<Integers&>(sums.at(row, column));
      const Integers magnitude = sum & INT32_MAX;
      // A subnormal or special addend is out of range either way.
      Integers greatest = magnitude == 0 ? kOfZero : (magnitude >> kF32.fraction_bits) - kF32.bias();
#pragma GCC unroll 32
      for (size_t k = 0; k < kCount; ++k) {
        const size_t element = terms.first_element + k / WordCount;
        const Integers exponent =
            reinterpret_cast<const Integers&>(left.exponents[element][own_left + k % WordCount * kTileRows]) +
            right.exponents[element][own_right + k % WordCount];
        greatest = exponent > greatest ? exponent : greatest;
      }
      Integers common = greatest > kLeastExponent ? greatest : kLeastExponent;
      common = common < kGreatestExponent ? common : kGreatestExponent;
      const auto scale = reinterpret_cast<Floats>((kept + kF32.bias() - common) << kF32.fraction_bits);
      Words total{};
      Floats estimate{};
#pragma GCC unroll 2
      for (size_t first = 0; first < kCount; first += kAtOnce) {
        Words part{};
#pragma GCC unroll 16
        for (size_t k = first; k < first + kAtOnce; ++k) {
          const size_t element = terms.first_element + k / WordCount;
          const Floats product =
              reinterpret_cast<const Floats&>(left.values[element][own_left + k % WordCount * kTileRows]) *
              right.values[element][own_right + k % WordCount];
          part += reinterpret_cast<Words>(__builtin_convertvector(product * scale, Integers));
        }
        total += part;
        estimate += __builtin_convertvector(reinterpret_cast<Integers>(part), Floats);
      }
      total += reinterpret_cast<Words>(__builtin_convertvector(reinterpret_cast<Floats>(sum) * scale, Integers));
      // The conversion rounds to nearest, and the adder toward zero.
      const Floats nearest = __builtin_convertvector(reinterpret_cast<Integers>(total), Floats);
      const auto excess =
          reinterpret_cast<Integers>(reinterpret_cast<Words>(__builtin_convertvector(nearest, Integers)) - total);
      const Integers is_beyond = (nearest < 0 ? -excess : excess) > 0;
      const auto cut = reinterpret_cast<Floats>((reinterpret_cast<Integers>(nearest) + is_beyond) & mask);
      sum = reinterpret_cast<Integers>(cut *
                                       reinterpret_cast<Floats>((common - kept + kF32.bias()) << kF32.fraction_bits));
      is_unsure |= greatest > kOfZero / 2 ? greatest ^ common : 0;
      is_unsure |= estimate * estimate > kMostTotal * kMostTotal;
    }
  }
  int32_t any = 0;
  for (uint32_t lane = 0; lane < Lanes; ++lane) any |= is_unsure[lane];
  return any != 0;
}

template <uint32_t Lanes, uint32_t Elements>
bool add_steps(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  const int32_t kept = mode.adder.kept_bits;
  if (mode.adder.products_per_step >= Elements * kTileWords)
    return add_step<Lanes, Elements, kTileWords>(left, right, {0, 0}, kept, sums);
  for (uint32_t word = 0; word < kTileWords; word += kTileWords / 2) {
    if (add_step<Lanes, Elements, kTileWords / 2>(left, right, {0, word}, kept, sums)) return true;
  }
  return false;
}

/// One step for the lower half of each word and one for the upper. C is added last, by an ordinary addition.
template <uint32_t Lanes>
bool add_through_half(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  SumTile products{};
  for (uint32_t element = 0; element < 4; element += 2) {
    if (add_step<Lanes, 2, kTileWords>(left, right, {element, 0}, mode.adder.kept_bits, products)) return true;
  }
  for (size_t i = 0; i < sums.words.size(); ++i) sums.words[i] = host::add(sums.words[i], products.words[i]);
  return false;
}

[[gnu::noinline]] void multiply_in_general(const LeftTile& left, const RightTile& right, SumTile& tile,
                                           const MmaMode& mode) {
  const uint32_t count = elements_in_word(mode.a);
  const uint32_t width = mode.a.width();
  Factors factors{Matrix(kTileRows, kTileWords * count), Matrix(kTileColumns, kTileWords * count)};
  for (uint32_t k = 0; k < factors.a.columns; ++k) {
    const auto element_of = [&](uint32_t word) {
      return word << (32 / count * (count - 1 - k % count)) >> (32 - width);
    };
    for (uint32_t row = 0; row < kTileRows; ++row)
      factors.a(row, k) = element_of(left.words[k / count * kTileRows + row]);
    for (uint32_t column = 0; column < kTileColumns; ++column)
      factors.b(column, k) = element_of(right.words[column * kTileWords + k / count]);
  }
  Matrix sums(kTileRows, kTileColumns);
  for (uint32_t i = 0; i < sums.elements.size(); ++i) sums.elements[i] = tile.at(i / kTileColumns, i % kTileColumns);
  multiply_without_tiles(factors, sums, mode);
  for (uint32_t i = 0; i < sums.elements.size(); ++i)
    tile.at(i / kTileColumns, i % kTileColumns) = static_cast<uint32_t>(sums.elements[i]);
}

template <uint32_t Lanes>
void multiply_tile(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  const SumTile addends = sums;
  const uint32_t count = elements_in_word(mode.a);
  const bool is_unsure = mode.method == Method::kThroughHalf ? add_through_half<Lanes>(left, right, sums, mode)
                         : count == 1                        ? add_steps<Lanes, 1>(left, right, sums, mode)
                         : count == 2                        ? add_steps<Lanes, 2>(left, right, sums, mode)
                                                             : add_steps<Lanes, 4>(left, right, sums, mode);
  if (!is_unsure) return;
  sums = addends;
  multiply_in_general(left, right, sums, mode);
}

template <uint32_t Count>
void pack_words(const uint64_t* row, uint32_t width, uint32_t* words, uint32_t stride) {
  for (size_t word = 0; word < kTileWords; ++word) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < Count; ++i)
      bits |= static_cast<uint32_t>(row[word * Count + i]) << (32 / Count * (i + 1) - width);
    words[word * stride] = bits;
  }
}

void multiply_matrices(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  const uint32_t count = elements_in_word(mode.a);
  const auto pack = [&](const Matrix& factor, size_t row, uint32_t* words, uint32_t stride) {
    const uint64_t* const elements = &factor.elements[row * factor.columns];
    const uint32_t width = mode.a.width();
    count == 1   ? pack_words<1>(elements, width, words, stride)
    : count == 2 ? pack_words<2>(elements, width, words, stride)
                 : pack_words<4>(elements, width, words, stride);
  };
  const uint32_t left_count = sums.rows / kTileRows;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would clear them.
  const auto lefts = std::make_unique_for_overwrite<LeftTile[]>(left_count);
  for (uint32_t row = 0; row < sums.rows; ++row)
    pack(factors.a, row, &lefts[row / kTileRows].words[row % kTileRows], kTileRows);
  for (uint32_t i = 0; i < left_count; ++i) decode(lefts[i], mode);
  const size_t columns = sums.columns;
  for (size_t first = 0; first < columns; first += kTileColumns) {
    RightTile right;
    for (size_t column = 0; column < kTileColumns; ++column)
      pack(factors.b, first + column, &right.words[column * kTileWords], 1);
    decode(right, mode);
    for (uint32_t i = 0; i < left_count; ++i) {
      uint64_t* const corner = &sums.elements[size_t{i} * kTileRows * columns + first];
      SumTile tile;
      for (size_t row = 0; row < kTileRows; ++row) {
        for (size_t column = 0; column < kTileColumns; ++column)
          tile.at(row, column) = static_cast<uint32_t>(corner[row * columns + column]);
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
  const auto is_factor = [](Format format) {
    return format == kF16 || format == kBf16 || format == kTf32 || format == kE4m3 || format == kE5m2;
  };
  if (mode.host_level == HostLevel::kReference || mode.c != kF32 || mode.d != kF32 || !is_factor(mode.a) ||
      !is_factor(mode.b) || mode.a.width() != mode.b.width() || k != elements_in_word(mode.a) * kTileWords)
    return false;
  return (mode.method == Method::kFused || mode.method == Method::kThroughHalf) &&
         2U * mode.adder.products_per_step >= k;
}

void decode(LeftTile& tile, const MmaMode& mode) {
  compiled_for<decode_tile<kTileRows>>(mode.host_level)(tile, mode.a, mode.negate, mode);
}

void decode(RightTile& tile, const MmaMode& mode) {
  compiled_for<decode_tile<kTileColumns>>(mode.host_level)(tile, mode.b, false, mode);
}

void multiply_accumulate(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode) {
  if (mode.host_level == HostLevel::kAvx512)
    return compiled_for<multiply_tile<16>>(HostLevel::kAvx512)(left, right, sums, mode);
  if (mode.host_level == HostLevel::kAvx2)
    return compiled_for<multiply_tile<8>>(HostLevel::kAvx2)(left, right, sums, mode);
  compiled_for<multiply_tile<4>>(HostLevel::kPortable)(left, right, sums, mode);
}

bool multiply_by_tiles(const Factors& factors, Matrix& sums, const MmaMode& mode) {
  if (!factors.partners.elements.empty() || !factors.a_scales.elements.empty() || sums.rows % kTileRows != 0 ||
      !suits_tiles(mode, factors.a.columns))
    return false;
  multiply_matrices(factors, sums, mode);
  return true;
}

}  // namespace ptxrun::numerics
