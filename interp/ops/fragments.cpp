#include "interp/ops/fragments.h"

#include <fmt/format.h>

#include "interp/machine/thread_fault.h"

namespace ptxrun::ops {

using numerics::Matrix;

Matrix WarpVector::read(const Fragment& fragment) const {
  Matrix matrix(fragment.rows, fragment.columns);
  fragment.for_each([&](uint32_t lane, uint32_t index, uint32_t row, uint32_t column) {
    matrix(row, column) = element(lane, index, fragment.bits);
  });
  return matrix;
}

void WarpVector::write(const Fragment& fragment, const Matrix& matrix) const {
  fragment.for_each([&](uint32_t lane, uint32_t index, uint32_t row, uint32_t column) {
    set_element(lane, index, fragment.bits, matrix(row, column));
  });
}

// Each nibble picks two quarters of a chunk of the row. A quarter is an element, two of 4 bits, or half of a tf32.
Matrix read_partners(const WarpVector& metadata_and_selector, const Fragment& a) {
  const uint32_t per_nibble = a.bits == 32 ? 1 : a.bits == 4 ? 4 : 2;
  const uint32_t lanes_per_quad = a.columns / per_nibble / 4;
  const auto first_lane = static_cast<uint32_t>(metadata_and_selector.element(0, 1, 32)) * lanes_per_quad;
  Matrix partners(a.rows, a.columns);
  for (uint32_t row = 0; row < a.rows; ++row) {
    for (uint32_t k = 0; k < a.columns; ++k) {
      const uint32_t chunk = k / per_nibble;
      // Wide elements have two rows in each lane's word; narrow ones have a lane for each row.
      const uint32_t lane = row % 8 * 4 + first_lane + (a.bits >= 16 ? chunk / 4 : chunk / 8 * 2 + row / 8);
      const auto nibble = static_cast<uint32_t>(
          metadata_and_selector.element(lane, a.bits >= 16 ? row / 8 * 4 + chunk % 4 : chunk % 8, 4));
      if (per_nibble > 1) {
        const uint32_t quarter = per_nibble / 2;
        partners(row, k) = (4 * chunk + (nibble >> (k / quarter % 2 * 2) & 3)) * quarter + k % quarter;
      } else if (nibble == 0b0100 || nibble == 0b1110) {
        partners(row, k) = 2 * chunk + (nibble >> 3);
      } else {
        throw machine::ThreadFault{FaultKind::kIllegalInstruction,
                                   metadata_and_selector.warp * machine::kWarpSize + lane,
                                   fmt::format("metadata for tf32 is 0b0100 or 0b1110, not {:#06b}", nibble)};
      }
    }
  }
  return partners;
}

}  // namespace ptxrun::ops
