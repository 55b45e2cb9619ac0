// The fragments are those of mma, side by side. An m8n32 mma is the transpose of an m32n8 one.
#include "interp/ops/access.h"
#include "interp/ops/families.h"
#include "interp/ops/mma.h"

namespace ptxrun::ops {
namespace {

struct FragmentAccess {
  MemoryOperand memory;
  Fragment fragment;
  bool stride_is_down;  ///< The stride leads to the fragment's next row, and not to its next column.
  bool counts_bits;     ///< The stride is in single bits, of which an element has 32.
};

/// slots: the fragment, the stride and the address.
template <Direction Way>
void move_fragment(const Op& op, const Step& step, FragmentAccess access) {
  const uint32_t bits = access.fragment.bits;
  const uint32_t size = std::max(bits / 8, 1U);
  const size_t registers = op.slots.size() - 2;
  machine::Accessor accessor(step, access.memory.space, Way, size);
  for_each_whole_warp(step, [&](uint32_t warp) {
    const WarpVector vector{step.registers, std::span(op.slots).first(registers), warp};
    WarpCells<uint64_t> bases;
    WarpCells<int64_t> strides;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      bases[lane] = step.registers.read64(op.slots.back(), warp * kWarpSize + lane) + access.memory.offset_in(step);
      strides[lane] = int64_t{step.registers.read32(op.slots[registers], warp * kWarpSize + lane)} *
                      (access.counts_bits ? 1 : bits);
    }
    access.fragment.for_each([&](uint32_t lane, uint32_t index, uint32_t row, uint32_t column) {
      const int64_t bit =
          (access.stride_is_down ? row : column) * strides[lane] + int64_t{access.stride_is_down ? column : row} * bits;
      const std::span at(accessor.at(warp * kWarpSize + lane, bases[lane] + static_cast<uint64_t>(bit / 8)), size);
      if (op.site != nullptr) [[unlikely]] {
        announce(step, warp * kWarpSize + lane, Way, at,
                 Way == Direction::kWrite ? std::optional<Uint128>(vector.element(lane, index, bits)) : std::nullopt);
      }
      if (Way == Direction::kWrite) return store_bits(at, vector.element(lane, index, bits));
      vector.set_element(lane, index, bits, static_cast<uint64_t>(load_bits(at)) >> bit % 8 & low_bits(bits));
    });
    // An f16 factor has eight registers whatever its shape, and repeats itself to fill them.
    for (size_t i = access.fragment.registers(); i < registers; ++i) {
      std::copy_n(step.registers.cells<uint32_t>(op.slots[i - access.fragment.registers()], warp), kWarpSize,
                  step.registers.cells<uint32_t>(op.slots[i], warp));
    }
  });
}

bool is_transposed(MmaShape shape) { return shape.m < shape.n; }

template <Direction Way>
void lower_access(Emitter& e) {
  const bool counts_bits = e.type() == Type::kB1;
  const char matrix = e.is(Opcode::kWmmaLoadA) ? 'a' : e.is(Opcode::kWmmaLoadB) ? 'b' : 'c';
  const auto [fragment, fragment_is_transposed] = wmma_fragment(shape_of(e.mnemonic()), matrix, e.type());
  const bool stride_is_down = e.has(Modifier::kRow) != fragment_is_transposed;
  const uint32_t packed_stride = (stride_is_down ? fragment.columns : fragment.rows) * (counts_bits ? 32 : 1);

  Slots slots = e.slots(Way == Direction::kRead ? "d" : "b");
  slots.push_back(e.slot("stride", Type::kU32, packed_stride));
  const MemoryOperand memory = memory_operand_of(e, 1, slots);
  e.emit<move_fragment<Way>>(slots, FragmentAccess{memory, fragment, stride_is_down, counts_bits});
}

void lower_mma(Emitter& e) {
  Mma mma = e.mnemonic().types().size() == 2 ? mma_of(e, e.type(0), Type::kF16, Type::kF16, e.type(1))
                                             : mma_of(e, e.type(0), e.type(1), e.type(2), e.type(3));
  if (e.type(1) == Type::kTf32) mma.mode.adder.products_per_step = 4;
  if (!is_transposed(mma.shape)) return emit_mma(e, mma, e.slots("a"), e.slots("b"));
  std::swap(mma.shape.m, mma.shape.n);
  emit_mma(e, mma, e.slots("b"), e.slots("a"));
}

}  // namespace

WmmaFragment wmma_fragment(MmaShape shape, char matrix, Type type) {
  const uint32_t bits = type == Type::kB1 ? 32 : isa::bits_of(type);
  const uint32_t k = type == Type::kB1 ? shape.k / 32U : shape.k;
  const bool transposed = is_transposed(shape);
  if (matrix == 'a') return {Fragment::factor(shape.m, k, bits, transposed ? 8 : 16), false};
  if (matrix == 'b') return {Fragment::factor(shape.n, k, bits, transposed ? 16 : 8), true};
  return {Fragment::sums(std::max(shape.m, shape.n), std::min(shape.m, shape.n), bits), transposed};
}

Lowerings wmma_lowerings() {
  using enum Opcode;
  return {
      {kWmmaLoadA, lower_access<Direction::kRead>},
      {kWmmaLoadB, lower_access<Direction::kRead>},
      {kWmmaLoadC, lower_access<Direction::kRead>},
      {kWmmaStoreD, lower_access<Direction::kWrite>},
      {kWmmaMma, lower_mma},
  };
}

}  // namespace ptxrun::ops
