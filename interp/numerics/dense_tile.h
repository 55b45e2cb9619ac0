// The commonest mma, with no Matrix in the way: dense factors of floats, and 16 by 8 sums of f32.
//
// Each row of a factor is 32 bytes along K, in words as registers and shared memory hold them. A vector of the host
// holds the 16 rows of one column of sums. The rare tile that this cannot vouch for goes to multiply_without_tiles().
#pragma once

#include <array>

#include "interp/numerics/tensor_core.h"

namespace ptxrun::numerics {

constexpr uint32_t kTileRows = 16;
constexpr uint32_t kTileColumns = 8;
constexpr uint32_t kTileWords = 8;

/// A factor's words, and the numbers in them: first the lowest element of each word, then the next, and so on.
template <uint32_t Rows>
struct alignas(64) TileFactor {
  static constexpr uint32_t kSize = Rows * kTileWords;

  std::array<uint32_t, kSize> words;
  std::array<std::array<float, kSize>, 4> values;
  std::array<std::array<int32_t, kSize>, 4> exponents;
};
/// Word `w` of row `r` is at `16 * w + r`.
using LeftTile = TileFactor<kTileRows>;
/// Word `w` of column `c` is at `8 * c + w`.
using RightTile = TileFactor<kTileColumns>;

struct alignas(64) SumTile {
  std::array<uint32_t, size_t{kTileRows} * kTileColumns> words;  ///< By columns.

  uint32_t& at(size_t row, size_t column) { return words[column * kTileRows + row]; }
};

/// Whether tiles can compute an mma with no sparsity and no scales, which has so many elements along K.
bool suits_tiles(const MmaMode& mode, uint32_t k);

/// These fill in the numbers from the words.
void decode(LeftTile& tile, const MmaMode& mode);
void decode(RightTile& tile, const MmaMode& mode);

void multiply_accumulate(const LeftTile& left, const RightTile& right, SumTile& sums, const MmaMode& mode);

/// The same for whole matrices, if their shape and mode suit tiles. Otherwise it returns false.
bool multiply_by_tiles(const Factors& factors, Matrix& sums, const MmaMode& mode);

}  // namespace ptxrun::numerics
