// What mma, wmma and wgmma share.
#pragma once

#include "interp/machine/block.h"
#include "interp/numerics/tensor_core.h"
#include "interp/ops/fragments.h"

namespace ptxrun::ops {

/// From a word such as `m16n8k16`.
struct ProductShape {
  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;
};
ProductShape shape_of(const isa::Mnemonic& mnemonic);

/// One warp's product. Single bits go 32 to an element, so `shape.k` counts those.
struct Product {
  numerics::ProductMode mode;
  ProductShape shape;
  uint8_t factor_bits = 0;
  uint8_t c_bits = 0;
  uint8_t d_bits = 0;
  bool sparse = false;

  Fragment a() const { return Fragment::factor(shape.m, shape.k / (sparse ? 2 : 1), factor_bits, 16); }
  Fragment b() const { return Fragment::factor(shape.n, shape.k, factor_bits, 8); }
  Fragment c() const { return Fragment::sums(shape.m, shape.n, c_bits); }
  Fragment d() const { return Fragment::sums(shape.m, shape.n, d_bits); }

  /// Takes the factors as they lie in registers or memory.
  void run(numerics::Factors factors, numerics::Matrix& sums) const;
};

Product product_of(const Emitter& emitter, Type d, Type a, Type b, Type c);

/// For a product whose operands are all in registers. `a` and `b` may have more registers than they need.
void emit_product(Emitter& emitter, const Product& product, Slots a, Slots b);

/// Calls `visit(warp)` for each warp whose lanes are all at this op. Other lanes wait for the rest of theirs.
template <class Visit>
void for_each_whole_warp(const Step& step, const Visit& visit) {
  const machine::ThreadSet whole = step.block.meetings.gather_warps(step.block.here(), step.threads);
  for (const uint32_t warp : whole.warps()) visit(warp);
}

}  // namespace ptxrun::ops
