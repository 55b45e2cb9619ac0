#include "interp/ops/access.h"
#include "interp/ops/families.h"
#include "interp/ops/mma.h"

namespace ptxrun::ops {
namespace {

using numerics::Matrix;
using Method = numerics::MmaMode::Method;

struct RowAccess {
  MemoryOperand memory;
  bool transpose;
};

/// Each register is an 8x8 matrix of 16-bit elements, and each lane gives the address of one row.
template <Direction Way>
void move_rows(const Op& op, const Step& step, RowAccess access) {
  constexpr uint32_t kRowBytes = 16;
  constexpr bool kLoads = Way == Direction::kRead;
  const auto [memory, transpose] = access;
  machine::Accessor accessor(step, memory.space, Way, kRowBytes);
  for_each_whole_warp(step, [&, memory = memory, transpose = transpose](uint32_t warp) {
    WarpPointers rows;
    for (uint32_t lane = 0; lane < 8U * memory.count; ++lane) {
      const uint32_t thread = warp * kWarpSize + lane;
      rows[lane] = accessor.shared_at(thread, step.registers.read64(op.slots.back(), thread) + memory.offset_in(step));
    }
    std::array<std::array<std::byte, kRowBytes>, kWarpSize> data;
    const auto exchange_with_registers = [&] {
      for (uint32_t matrix = 0; matrix < memory.count; ++matrix) {
        auto* const halves = step.registers.cells<std::byte>(op.slots[matrix], warp);
        for (size_t row = 0; row < 8; ++row) {
          for (size_t column = 0; column < 8; ++column) {
            std::byte* const in_row = &data[size_t{8} * matrix + row][2 * column];
            std::byte* const in_register = halves + 2 * (transpose ? 8 * column + row : 8 * row + column);
            kLoads ? std::memcpy(in_register, in_row, 2) : std::memcpy(in_row, in_register, 2);
          }
        }
      }
    };
    if (!kLoads) exchange_with_registers();
    announce(step, {Way, kRowBytes, warp, static_cast<Lanes>(low_bits(8 * memory.count)), rows,
                    kLoads ? nullptr : data.front().data()});
    for (uint32_t lane = 0; lane < 8U * memory.count; ++lane)
      kLoads ? std::memcpy(data[lane].data(), rows[lane], kRowBytes)
             : std::memcpy(rows[lane], data[lane].data(), kRowBytes);
    if (kLoads) exchange_with_registers();
  });
}

template <Direction Way>
void lower_rows(Emitter& e) {
  Slots slots = e.slots(Way == Direction::kRead ? "d" : "b");
  const MemoryOperand memory = memory_operand_of(e, slots.size(), slots);
  e.emit<move_rows<Way>>(slots, RowAccess{memory, e.has(Modifier::kTrans)});
}

struct QuadMma {
  numerics::MmaMode mode;
  Quads layout;
};

Matrix read_quad_factor(const WarpVector& vector, uint32_t quad, bool runs_along_k) {
  Matrix matrix(8, 4);
  Quads::for_each_factor(quad, runs_along_k, [&](uint32_t lane, uint32_t i, uint32_t row, uint32_t k) {
    matrix(row, k) = vector.element(lane, i, 16);
  });
  return matrix;
}

void multiply_by_quads(const Op& op, const Step& step, QuadMma quads) {
  const uint32_t c_bits = quads.mode.c.width();
  const uint32_t d_bits = quads.mode.d.width();
  for_each_whole_warp(step, [&](uint32_t warp) {
    const auto from = [&](size_t first) {
      return WarpVector{step.registers, std::span(op.slots).subspan(first), warp};
    };
    const size_t a = d_bits / 4;
    for (uint32_t quad = 0; quad < 4; ++quad) {
      Matrix sums(8, 8);
      Quads::for_each_sum(quad, c_bits, [&](uint32_t lane, uint32_t i, uint32_t row, uint32_t column) {
        sums(row, column) = from(a + 4).element(lane, i, c_bits);
      });
      numerics::multiply_accumulate({read_quad_factor(from(a), quad, quads.layout.a_by_rows),
                                     read_quad_factor(from(a + 2), quad, quads.layout.b_by_columns)},
                                    sums, quads.mode);
      Quads::for_each_sum(quad, d_bits, [&](uint32_t lane, uint32_t i, uint32_t row, uint32_t column) {
        from(0).set_element(lane, i, d_bits, sums(row, column));
      });
    }
  });
}

void lower_mma(Emitter& e) {
  Mma mma = mma_of(e, e.type(0), e.type(1), e.type(2), e.type(3));
  if (e.type(1) == Type::kF16 && e.has(Modifier::kM8n8k4)) {
    mma.mode.method = Method::kScalar;
    return e.emit<multiply_by_quads>(e.all_slots(), QuadMma{mma.mode, quads_of(e.mnemonic())});
  }
  const numerics::TensorArithmetic& arithmetic = e.options().profile.tensor_arithmetic;
  if (mma.mode.method == Method::kFused && mma.factor_bits == 8 && !arithmetic.has_fp8_mma) {
    mma.mode.method = Method::kThroughHalf;
    mma.mode.adder = arithmetic.half;
  }
  emit_mma(e, mma, e.slots("a"), e.slots("b"));
}

}  // namespace

Lowerings matrix_lowerings() {
  return {{Opcode::kLdmatrix, lower_rows<Direction::kRead>},
          {Opcode::kStmatrix, lower_rows<Direction::kWrite>},
          {Opcode::kMma, lower_mma}};
}

}  // namespace ptxrun::ops
