// Moves the tiles of numerics/dense_tile.h to and from a warp's registers, in the layouts of fragments.h.
#pragma once

#include "interp/numerics/dense_tile.h"
#include "interp/ops/fragments.h"

namespace ptxrun::ops {

/// Each four lanes of a register hold one of 8 rows. This gives the 16 rows of two registers for each of the four.
inline void split_quads(const uint32_t* upper, const uint32_t* lower, uint32_t* __restrict to, size_t stride) {
  std::array<uint32_t, size_t{2} * kWarpSize> both;
  std::copy_n(upper, kWarpSize, both.begin());
  std::copy_n(lower, kWarpSize, both.begin() + kWarpSize);
  for (size_t row = 0; row < numerics::kTileRows; ++row) {
    for (size_t member = 0; member < 4; ++member) to[member * stride + row] = both[4 * row + member];
  }
}

inline void join_quads(const uint32_t* from, size_t stride, uint32_t* upper, uint32_t* lower) {
  std::array<uint32_t, size_t{2} * kWarpSize> both;
  for (size_t row = 0; row < numerics::kTileRows; ++row) {
    for (size_t member = 0; member < 4; ++member) both[4 * row + member] = from[member * stride + row];
  }
  std::copy_n(both.begin(), kWarpSize, upper);
  std::copy_n(both.begin() + kWarpSize, kWarpSize, lower);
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
  for (size_t half = 0; half < 2; ++half) {
    const uint32_t* const cells = cells_of(b, 2 * number + half);
    for (size_t column = 0; column < numerics::kTileColumns; ++column)
      std::memcpy(&tile.words[column * numerics::kTileWords + 4 * half], cells + 4 * column, 4 * sizeof(uint32_t));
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
