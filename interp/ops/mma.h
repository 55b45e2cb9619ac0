// What mma, wmma and wgmma share.
#pragma once

#include "interp/machine/block.h"
#include "interp/numerics/tensor_core.h"
#include "interp/ops/fragments.h"

namespace ptxrun::ops {

/// The sizes in a modifier such as `m16n8k16`.
struct MmaShape {
  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;
};
MmaShape shape_of(const isa::Mnemonic& mnemonic);
/// The type that a warp's mma reads elements of `type` as. An e2m1 in the middle of a byte is an e2m3, whose last two
/// bits are the padding.
Type type_as_read(const isa::Mnemonic& mnemonic, Type type);
/// The bits that an element takes in a register, with its padding.
uint32_t container_bits(const isa::Mnemonic& mnemonic, Type type);
/// How many scales a row of A has in a warp's mma; 0 without .block_scale.
uint32_t scales_per_row(const isa::Mnemonic& mnemonic);

/// One warp's matrix multiply-accumulate. Single bits go 32 to an element, so `shape.k` counts those.
struct Mma {
  numerics::MmaMode mode;
  MmaShape shape;
  uint8_t factor_bits = 0;
  uint8_t c_bits = 0;
  uint8_t d_bits = 0;
  bool sparse = false;
  uint8_t scales = 0;  ///< For each row of a factor.

  Fragment a() const { return Fragment::factor(shape.m, shape.k / (sparse ? 2 : 1), factor_bits, 16); }
  Fragment b() const { return Fragment::factor(shape.n, shape.k, factor_bits, 8); }
  Fragment c() const { return Fragment::sums(shape.m, shape.n, c_bits); }
  Fragment d() const { return Fragment::sums(shape.m, shape.n, d_bits); }

  /// Whether numerics/dense_tile.h can compute it.
  bool suits_tiles() const;
  /// Takes the factors as they lie in registers or memory.
  void run(numerics::Factors factors, numerics::Matrix& sums) const;
};

/// mma.m8n8k4 on f16: four separate multiplications, each by a quad: lanes 4i to 4i+3 and the four that are 16 further
/// on.
struct Quads {
  bool a_by_rows;
  bool b_by_columns;

  /// These call `visit(lane, index, row, column)` for one quad. A factor has K along its rows.
  template <class Visit>
  static void for_each_sum(uint32_t quad, uint32_t bits, const Visit& visit) {
    for (uint32_t member = 0; member < 8; ++member) {
      const uint32_t lane = lane_of(quad, member);
      for (uint32_t i = 0; i < 8; ++i)
        bits == 16 ? visit(lane, i, member, i) : visit(lane, i, (member & 5) + (i & 2), (i & 5) + (member & 2));
    }
  }
  template <class Visit>
  static void for_each_factor(uint32_t quad, bool runs_along_k, const Visit& visit) {
    for (uint32_t member = 0; member < 8; ++member) {
      const uint32_t lane = lane_of(quad, member);
      for (uint32_t i = 0; i < 4; ++i)
        runs_along_k ? visit(lane, i, member, i) : visit(lane, i, member / 4 * 4 + i, member % 4);
    }
  }
  static uint32_t lane_of(uint32_t quad, uint32_t member) { return 4 * quad + member % 4 + member / 4 * 16; }
};
Quads quads_of(const isa::Mnemonic& mnemonic);

/// The layout of one of wmma's matrices.
struct WmmaFragment {
  Fragment fragment;
  bool is_transposed;  ///< The fragment's rows are the manual's columns.
};
/// `matrix` is 'a', 'b', 'c' or 'd'. Single bits go 32 to an element.
WmmaFragment wmma_fragment(MmaShape shape, char matrix, Type type);

Mma mma_of(const Emitter& emitter, Type d, Type a, Type b, Type c);

/// Emits an mma whose operands are all in registers. `a` and `b` may have more registers than they need.
void emit_mma(Emitter& emitter, const Mma& mma, Slots a, Slots b);

/// Calls `visit(warp)` for each warp whose lanes are all at this op. Other lanes wait for the rest of theirs.
template <class Visit>
void for_each_whole_warp(const Step& step, const Visit& visit) {
  const ThreadSet whole = step.block.collectives.gather_warps(step.block.here(), step.threads);
  for (const uint32_t warp : whole.warps()) visit(warp);
}

}  // namespace ptxrun::ops
