// Moves the tiles of numerics/dense_tile.h to and from a warp's registers, in the layouts of fragments.h.
#pragma once

#include "interp/numerics/dense_tile.h"
#include "interp/ops/fragments.h"

namespace ptxrun::ops {

/// Half a warp's cells, or a column of a tile. Compilers find none of these permutations in a loop.
using SixteenWords [[gnu::vector_size(64), gnu::aligned(4), gnu::may_alias]] = uint32_t;

/// Gives the first halves of two vectors, and their second halves.
inline void swap_inner_halves(const uint32_t* one, const uint32_t* other, uint32_t* firsts, uint32_t* seconds) {
  const SixteenWords a = *reinterpret_cast<const SixteenWords*>(one);
  const SixteenWords b = *reinterpret_cast<const SixteenWords*>(other);
  *reinterpret_cast<SixteenWords*>(firsts) =
      __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23);
  *reinterpret_cast<SixteenWords*>(seconds) =
      __builtin_shufflevector(a, b, 8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26, 27, 28, 29, 30, 31);
}

/// Each four lanes of a register hold one of 8 rows. This gives the 16 rows of two registers for each of the four.
inline void split_quads(const uint32_t* upper, const uint32_t* lower, uint32_t* to, size_t stride) {
  std::array<std::array<uint32_t, kWarpSize>, 2> by_members;
  for (size_t i = 0; i < 2; ++i) {
    const auto* const in = reinterpret_cast<const SixteenWords*>(i == 0 ? upper : lower);
    auto* const out = reinterpret_cast<SixteenWords*>(by_members[i].data());
    out[0] = __builtin_shufflevector(in[0], in[1], 0, 4, 8, 12, 16, 20, 24, 28, 1, 5, 9, 13, 17, 21, 25, 29);
    out[1] = __builtin_shufflevector(in[0], in[1], 2, 6, 10, 14, 18, 22, 26, 30, 3, 7, 11, 15, 19, 23, 27, 31);
  }
  for (size_t pair = 0; pair < 2; ++pair) {
    swap_inner_halves(&by_members[0][16 * pair], &by_members[1][16 * pair], to + 2 * pair * stride,
                      to + (2 * pair + 1) * stride);
  }
}

inline void join_quads(const uint32_t* from, size_t stride, uint32_t* upper, uint32_t* lower) {
  std::array<std::array<uint32_t, kWarpSize>, 2> by_members;
  for (size_t pair = 0; pair < 2; ++pair) {
    swap_inner_halves(from + 2 * pair * stride, from + (2 * pair + 1) * stride, &by_members[0][16 * pair],
                      &by_members[1][16 * pair]);
  }
  for (size_t i = 0; i < 2; ++i) {
    const auto* const in = reinterpret_cast<const SixteenWords*>(by_members[i].data());
    auto* const out = reinterpret_cast<SixteenWords*>(i == 0 ? upper : lower);
    out[0] = __builtin_shufflevector(in[0], in[1], 0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27);
    out[1] = __builtin_shufflevector(in[0], in[1], 4, 12, 20, 28, 5, 13, 21, 29, 6, 14, 22, 30, 7, 15, 23, 31);
  }
}

inline uint32_t* cells_of(const WarpVector& vector, size_t index) {
  return vector.registers.cells<uint32_t>(vector.slots[index], vector.warp);
}

// For each of these, `number` counts the fragment's tiles. A factor's is left to be decoded.

inline void read_tile(const WarpVector& a, size_t number, numerics::LeftTile& tile) {
  for (size_t half = 0; half < 2; ++half)
    split_quads(cells_of(a, 4 * number + 2 * half), cells_of(a, 4 * number + 2 * half + 1),
                &tile.words[4 * half * numerics::kTileRows], numerics::kTileRows);
}

inline void read_tile(const WarpVector& b, size_t number, numerics::RightTile& tile) {
  // Each register has four words of each column.
  const auto* const low = reinterpret_cast<const SixteenWords*>(cells_of(b, 2 * number));
  const auto* const high = reinterpret_cast<const SixteenWords*>(cells_of(b, 2 * number + 1));
  auto* const out = reinterpret_cast<SixteenWords*>(tile.words.data());
  for (size_t i = 0; i < 2; ++i) {
    out[2 * i] = __builtin_shufflevector(low[i], high[i], 0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23);
    out[2 * i + 1] =
        __builtin_shufflevector(low[i], high[i], 8, 9, 10, 11, 24, 25, 26, 27, 12, 13, 14, 15, 28, 29, 30, 31);
  }
}

inline void read_tile(const WarpVector& c, size_t number, numerics::SumTile& tile) {
  for (size_t parity = 0; parity < 2; ++parity)
    split_quads(cells_of(c, 4 * number + parity), cells_of(c, 4 * number + 2 + parity),
                &tile.words[parity * numerics::kTileRows], size_t{2} * numerics::kTileRows);
}

inline void write_tile(const WarpVector& d, size_t number, const numerics::SumTile& tile) {
  for (size_t parity = 0; parity < 2; ++parity)
    join_quads(&tile.words[parity * numerics::kTileRows], size_t{2} * numerics::kTileRows,
               cells_of(d, 4 * number + parity), cells_of(d, 4 * number + 2 + parity));
}

}  // namespace ptxrun::ops
