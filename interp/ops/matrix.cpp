#include "interp/ops/access.h"
#include "interp/ops/families.h"
#include "interp/ops/matrix_rows.h"
#include "interp/ops/mma.h"

namespace ptxrun::ops {
namespace {

using numerics::Matrix;
using Method = numerics::MmaMode::Method;

struct RowAccess {
  MemoryOperand memory;
  RowLayout layout;
  uint32_t checked_addresses;
};

using Row = std::array<std::byte, RowLayout::kRowBytes>;

/// Gives each element of 4 or 6 bits the low end of a byte.
Row decompressed(const Row& row, uint32_t bits) {
  const auto packed = load_as<Uint128>(row.data());
  Row bytes;
  for (uint32_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(packed >> (i * bits) & low_bits(bits));
  return bytes;
}

/// slots: the registers and the address.
template <Direction Way, uint32_t ElementBytes>
void move_rows(const Op& op, const Step& step, RowAccess access) {
  constexpr uint32_t kRowBytes = RowLayout::kRowBytes;
  constexpr uint32_t kRegisterBytes = RowLayout::kRegisterBytes;
  constexpr bool kLoads = Way == Direction::kRead;
  const MemoryOperand& memory = access.memory;
  RowLayout layout = access.layout;
  layout.element_bytes = ElementBytes;  // As a constant, it simplifies the loops.
  const uint32_t lanes = layout.addresses();
  machine::Accessor accessor(step, memory.space, Way, kRowBytes);
  for_each_whole_warp(step, [&](uint32_t warp) {
    WarpPointers rows;
    for (uint32_t lane = 0; lane < access.checked_addresses; ++lane) {
      const uint32_t thread = warp * kWarpSize + lane;
      rows[lane] = accessor.shared_at(thread, step.registers.read64(op.slots.back(), thread) + memory.offset_in(step));
    }
    const auto copy = [&](std::byte* nearer_registers, std::byte* nearer_memory, size_t size) {
      kLoads ? std::memcpy(nearer_registers, nearer_memory, size) : std::memcpy(nearer_memory, nearer_registers, size);
    };
    std::array<Row, kWarpSize> data;
    std::array<std::byte, 4 * kRegisterBytes> registers;
    const auto copy_registers = [&] {
      for (size_t i = 0; i < memory.count; ++i)
        copy(step.registers.cells<std::byte>(op.slots[i], warp), &registers[i * kRegisterBytes], kRegisterBytes);
    };
    const auto copy_elements = [&] {
      if (!layout.transposes) return copy(registers.data(), data.front().data(), size_t{lanes} * kRowBytes);
      for (uint32_t lane = 0; lane < lanes; ++lane) {
        for (uint32_t column = 0; column < layout.columns(); ++column)
          copy(&registers[layout.place_of(lane, column)], &data[lane][size_t{column} * ElementBytes], ElementBytes);
      }
    };
    if (!kLoads) {
      copy_registers();
      copy_elements();
    }
    announce(step,
             {Way, kRowBytes, warp, static_cast<Lanes>(low_bits(lanes)), rows, kLoads ? nullptr : data.front().data()});
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      copy(data[lane].data(), rows[lane], kRowBytes);
      if (layout.stored_bits < 8) data[lane] = decompressed(data[lane], layout.stored_bits);
    }
    if (kLoads) {
      copy_elements();
      copy_registers();
    }
  });
}

/// The commonest ldmatrix, of 16-bit elements from 32-bit addresses, when nothing observes it.
template <bool Transposes>
void load_matrices(const Op& op, const Step& step, RowAccess access) {
  constexpr uint32_t kRowBytes = RowLayout::kRowBytes;
  constexpr size_t kSide = 8;
  const auto bases = step.registers.column<uint32_t>(op.slots.back());
  const uint64_t offset = access.memory.offset_in(step);
  machine::Accessor accessor(step, access.memory.space, Direction::kRead, kRowBytes);
  for_each_whole_warp(step, [&](uint32_t warp) {
    WarpPointers rows;
    const uint32_t* const addresses = bases[warp];
    for (uint32_t lane = 0; lane < access.checked_addresses; ++lane)
      rows[lane] = accessor.shared_at(warp * kWarpSize + lane, addresses[lane] + offset);
    for (size_t matrix = 0; matrix < access.memory.count; ++matrix) {
      std::byte* const cells = step.registers.cells<std::byte>(op.slots[matrix], warp);
      std::array<uint16_t, kSide * kSide> stored;
      std::array<uint16_t, kSide * kSide> transposed;
      std::byte* const to = Transposes ? reinterpret_cast<std::byte*>(stored.data()) : cells;
      for (size_t row = 0; row < kSide; ++row) std::memcpy(to + row * kRowBytes, rows[matrix * kSide + row], kRowBytes);
      if (!Transposes) continue;
      for (size_t row = 0; row < kSide; ++row) {
        for (size_t column = 0; column < kSide; ++column)
          transposed[column * kSide + row] = stored[row * kSide + column];
      }
      std::memcpy(cells, transposed.data(), sizeof transposed);
    }
  });
}

/// Before sm_80, the manual wants a valid ldmatrix address from every lane, and ptxas gives mma.m8n8k4 to the tensor
/// core.
bool is_before_sm_80(const Emitter& e) { return e.options().profile.architecture.sm < 80; }

template <Direction Way>
void lower_rows(Emitter& e) {
  Slots slots = e.slots(Way == Direction::kRead ? "d" : "b");
  const RowLayout layout(e.mnemonic());
  const RowAccess access{memory_operand_of(e, slots.size(), slots), layout,
                         is_before_sm_80(e) ? kWarpSize : layout.addresses()};
  const Slot& base = slots.back();
  if (Way == Direction::kRead && layout.element_bytes == 2 && e.options().takes_shortcuts() &&
      base.cell_size == sizeof(uint32_t)) {
    return e.emit(layout.transposes ? vectorized<load_matrices<true>>(e.options())
                                    : vectorized<load_matrices<false>>(e.options()),
                  slots, access);
  }
  layout.element_bytes == 2 ? e.emit<move_rows<Way, 2>>(slots, access) : e.emit<move_rows<Way, 1>>(slots, access);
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
    if (!is_before_sm_80(e)) mma.mode.method = Method::kScalar;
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
