#include "interp/ops/mma.h"

#include <bit>
#include <utility>

#include "interp/ops/fragment_tiles.h"
#include "interp/ops/modifiers.h"
#include "support/text.h"

namespace ptxrun::ops {
namespace {

using Method = numerics::MmaMode::Method;

bool is_of_packed_e2m1(const isa::Mnemonic& mnemonic) {
  return mnemonic.has(Modifier::kKindMxf4, Modifier::kKindMxf4nvf4);
}

/// slots: d, a, b, c; for a sparse mma the metadata and the selector; for a scaled one the scales and two selectors of
/// A, and those of B.
void multiply(const Op& op, const Step& step, Mma mma) {
  for_each_whole_warp(step, [&](uint32_t warp) {
    std::span left = op.slots;
    const auto take = [&](size_t count) {
      return WarpVector{step.registers, std::exchange(left, left.subspan(count)).first(count), warp};
    };
    const auto read = [&](const Fragment& fragment) { return take(fragment.registers()).read(fragment); };
    const WarpVector d = take(mma.d().registers());
    numerics::Factors factors{read(mma.a()), read(mma.b())};
    numerics::Matrix sums = read(mma.c());
    if (mma.sparse) factors.partners = read_partners(take(2), mma.a());
    if (mma.scales != 0) {
      factors.a_scales = read_scales(take(3), mma.shape.m, mma.scales);
      factors.b_scales = read_scales(take(3), mma.shape.n, mma.scales);
    }
    mma.run(std::move(factors), sums);
    d.write(mma.d(), sums);
  });
}

/// The same for up to two tiles of sums, as in wmma.
void multiply_tiles(const Op& op, const Step& step, Mma mma) {
  const size_t down = mma.shape.m / numerics::kTileRows;
  const size_t across = mma.shape.n / numerics::kTileColumns;
  for_each_whole_warp(step, [&](uint32_t warp) {
    std::span rest = op.slots;
    const auto take = [&](size_t count) {
      return WarpVector{step.registers, std::exchange(rest, rest.subspan(count)).first(count), warp};
    };
    const WarpVector d = take(4 * down * across);
    const WarpVector a = take(4 * down);
    const WarpVector b = take(2 * across);
    const WarpVector c = take(4 * down * across);
    numerics::LeftTile left;
    numerics::RightTile right;
    // The results may replace any operand.
    std::array<numerics::SumTile, 2> sums;
    for (size_t i = 0; i < down * across; ++i) {
      if (i < down) read_tile(a, i, left), decode(left, mma.mode);
      if (i < across) read_tile(b, i, right), decode(right, mma.mode);
      read_tile(c, i, sums[i]);
      multiply_accumulate(left, right, sums[i], mma.mode);
    }
    for (size_t i = 0; i < down * across; ++i) write_tile(d, i, sums[i]);
  });
}

}  // namespace

MmaShape shape_of(const isa::Mnemonic& mnemonic) {
  const std::string text = mnemonic.text();
  for (const std::string_view word : split(text, '.')) {
    const auto [m, rest] = split_once(word.substr(1), 'n');
    const auto [n, k] = split_once(rest, 'k');
    const auto size = [](std::string_view digits) { return parse_number<uint16_t>(digits).value_or(0); };
    if (size(k) != 0) return {size(m), size(n), size(k)};
  }
  return {};
}

Type type_as_read(const isa::Mnemonic& mnemonic, Type type) {
  return type == Type::kE2m1 && !is_of_packed_e2m1(mnemonic) ? Type::kE2m3 : type;
}

uint32_t container_bits(const isa::Mnemonic& mnemonic, Type type) {
  return std::bit_ceil(isa::bits_of(type_as_read(mnemonic, type)));
}

uint32_t scales_per_row(const isa::Mnemonic& mnemonic) {
  if (!mnemonic.has(Modifier::kBlockScale)) return 0;
  return mnemonic.has(Modifier::kScaleVec4X) ? 4 : is_of_packed_e2m1(mnemonic) ? 2 : 1;
}

Quads quads_of(const isa::Mnemonic& mnemonic) {
  return {mnemonic.layout(0) == Modifier::kRow, mnemonic.layout(1) == Modifier::kCol};
}

bool Mma::suits_tiles() const {
  return !sparse && scales == 0 && shape.m % numerics::kTileRows == 0 && numerics::suits_tiles(mode, shape.k);
}

void Mma::run(numerics::Factors factors, numerics::Matrix& sums) const {
  if (mode.a == numerics::kTf32) {
    numerics::unpack_tf32(factors.a);
    numerics::unpack_tf32(factors.b);
  }
  numerics::multiply_accumulate(factors, sums, mode);
}

Mma mma_of(const Emitter& e, Type d, Type a, Type b, Type c) {
  const auto bits = [&](Type type) {
    return static_cast<uint8_t>(type == Type::kB1 ? 32 : container_bits(e.mnemonic(), type));
  };
  Mma mma{{}, shape_of(e.mnemonic()), bits(a), bits(c), bits(d), e.has(Modifier::kSp, Modifier::kSpOrderedMetadata)};
  mma.scales = static_cast<uint8_t>(scales_per_row(e.mnemonic()));
  numerics::MmaMode& mode = mma.mode;
  if (e.mnemonic().types().back() == Type::kUe4m3) mode.scale = numerics::MmaMode::Scale::kUe4m3;
  mode.host_level = e.options().host_level;
  mode.saturate = e.has(Modifier::kSatfinite);
  if (a == Type::kB1) {
    mode.method = e.has(Modifier::kXor) ? Method::kXorCount : Method::kAndCount;
    mma.shape.k /= 32;
  } else if (d == Type::kS32) {
    mode.method = Method::kInteger;
    mode.integer_a = integer_format_of(a);
    mode.integer_b = integer_format_of(b);
  } else {
    mode.method = d == Type::kF64                   ? Method::kChain
                  : is_of_packed_e2m1(e.mnemonic()) ? Method::kGrouped
                                                    : Method::kFused;
    mode.a = format_of(type_as_read(e.mnemonic(), a));
    mode.b = format_of(type_as_read(e.mnemonic(), b));
    mode.c = format_of(c);
    mode.d = format_of(d);
    mode.rounding = rounding_of(e);
    const numerics::TensorArithmetic& arithmetic = e.options().profile.tensor_arithmetic;
    mode.adder = mma.factor_bits == 8 ? arithmetic.fp8 : a == Type::kTf32 ? arithmetic.tf32 : arithmetic.half;
  }
  return mma;
}

void emit_mma(Emitter& e, const Mma& mma, Slots a, Slots b) {
  a.resize(mma.a().registers());
  b.resize(mma.b().registers());
  Slots slots = e.slots("d");
  for (const Slots& more : {a, b, e.slots("c"), e.slots("metadata"), e.slots("selector"), e.slots("scale_a"),
                            e.slots("pick_a"), e.slots("scale_b"), e.slots("pick_b")})
    slots.insert(slots.end(), more.begin(), more.end());
  e.emit(mma.suits_tiles() ? vectorized<multiply_tiles>(e.options()) : kHandler<multiply>, slots, mma);
}

}  // namespace ptxrun::ops
