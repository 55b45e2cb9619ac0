// Each warp of a warpgroup computes its own 16 rows.
#include "interp/ops/families.h"
#include "interp/ops/fragment_tiles.h"
#include "interp/ops/mma.h"
#include "interp/ops/shared_matrix.h"

namespace ptxrun::ops {
namespace {

using numerics::Matrix;
using Queue = machine::AsyncWork::Queue;

constexpr uint32_t kRowsPerWarp = 16;

struct WarpgroupMma {
  Mma mma;
  bool transpose_a;
  bool transpose_b;
};

/// The accumulators start at kSums, and A follows them.
enum SlotIndex : uint8_t { kB, kAccumulate, kMetadata, kSelector, kSums };

/// Checks the addresses, and tells the observers.
SharedMatrix matrix_in_shared(const Step& step, uint32_t warp, const Slot& descriptor, uint32_t first_row,
                              const Fragment& fragment, bool transposed) {
  const uint32_t thread = warp * kWarpSize;
  return {step,
          thread,
          step.block,
          MatrixDescriptor::of_wgmma(step.registers.read64(descriptor, thread)),
          {first_row, fragment.rows, fragment.columns, fragment.bits, transposed}};
}

void issue(const Op& op, const Step& step, WarpgroupMma group) {
  const Mma& mma = group.mma;
  const std::span slots = op.slots;
  const std::span sum_slots = slots.subspan(kSums, mma.d().registers());
  const std::span a_slots = slots.subspan(kSums + sum_slots.size());
  for_each_whole_warp(step, [&](uint32_t warp) {
    const uint32_t thread = warp * kWarpSize;
    numerics::Factors factors;
    std::optional<SharedMatrix> a;
    if (a_slots.size() == 1) {
      a = matrix_in_shared(step, warp, a_slots.front(), warp % 4 * kRowsPerWarp, mma.a(), group.transpose_a);
    } else {
      factors.a = WarpVector{step.registers, a_slots, warp}.read(mma.a());
    }
    if (mma.sparse) factors.partners = read_partners({step.registers, slots.subspan(kMetadata, 2), warp}, mma.a());
    auto multiply = [mma, factors = std::move(factors), a = std::move(a),
                     b = matrix_in_shared(step, warp, slots[kB], 0, mma.b(), group.transpose_b),
                     accumulate = step.registers.read32(slots[kAccumulate], thread) != 0,
                     vector = WarpVector{step.registers, sum_slots, warp}]() mutable {
      if (a) factors.a = a->read();
      factors.b = b.read();
      Matrix sums = accumulate ? vector.read(mma.c()) : Matrix(mma.shape.m, mma.shape.n);
      mma.run(std::move(factors), sums);
      vector.write(mma.d(), sums);
    };
    step.block.async.issue(Queue::kWgmma, thread, std::move(multiply));
  });
}

/// The same for work that completes at once. Warps that have one B share its decoded tiles.
void multiply_tiles(const Op& op, const Step& step, WarpgroupMma group) {
  constexpr size_t kMostTiles = 256 / numerics::kTileColumns;
  const Mma& mma = group.mma;
  const size_t tiles = mma.shape.n / numerics::kTileColumns;
  const std::span slots = op.slots;
  const std::span a_slots = slots.subspan(kSums + 4 * tiles);
  // They are too large for the stacks of some threads.
  thread_local const auto rights = std::make_unique<std::array<numerics::RightTile, kMostTiles>>();
  std::optional<uint64_t> decoded;
  for_each_whole_warp(step, [&](uint32_t warp) {
    numerics::LeftTile left;
    if (a_slots.size() == 1) {
      const SharedMatrix a =
          matrix_in_shared(step, warp, a_slots.front(), warp % 4 * kRowsPerWarp, mma.a(), group.transpose_a);
      decltype(left.words) by_rows;
      for (uint32_t row = 0; row < kRowsPerWarp; row += 8)
        a.read_words(row, &by_rows[size_t{row} * numerics::kTileWords]);
      for (size_t row = 0; row < kRowsPerWarp; ++row) {
        for (size_t word = 0; word < numerics::kTileWords; ++word)
          left.words[word * kRowsPerWarp + row] = by_rows[row * numerics::kTileWords + word];
      }
    } else {
      read_tile({step.registers, a_slots, warp}, 0, left);
    }
    decode(left, mma.mode);
    const uint64_t descriptor = step.registers.read64(slots[kB], warp * kWarpSize);
    if (descriptor != decoded || op.site != nullptr) {
      const SharedMatrix b = matrix_in_shared(step, warp, slots[kB], 0, mma.b(), group.transpose_b);
      for (uint32_t i = 0; i < tiles && descriptor != decoded; ++i) {
        b.read_words(i * numerics::kTileColumns, (*rights)[i].words.data());
        decode((*rights)[i], mma.mode);
      }
      decoded = descriptor;
    }
    const bool accumulates = step.registers.read32(slots[kAccumulate], warp * kWarpSize) != 0;
    const WarpVector vector{step.registers, slots.subspan(kSums), warp};
    for (size_t i = 0; i < tiles; ++i) {
      numerics::SumTile sums;
      accumulates ? read_tile(vector, i, sums) : sums.words.fill(0);
      multiply_accumulate(left, (*rights)[i], sums, mma.mode);
      write_tile(vector, i, sums);
    }
  });
}

void lower_mma(Emitter& e) {
  const auto constant = [&](std::string_view name) {
    const ir::Operand* operand = e.instruction().operand(name);
    return operand != nullptr ? static_cast<int32_t>(operand->values.front().bits) : 0;
  };
  Mma mma = mma_of(e, e.type(0), e.type(1), e.type(2), e.type(0));
  mma.shape.m = kRowsPerWarp;
  mma.mode.negate = constant("sign_a") != constant("sign_b");
  Slots slots = {e.slot("b"), e.slot("accumulate"), e.slot("metadata"), e.slot("selector")};
  for (const Slots& more : {e.slots("d"), e.slots("a")}) slots.insert(slots.end(), more.begin(), more.end());
  const bool takes_tiles = mma.suits_tiles() && e.options().async == AsyncSchedule::kEarly;
  e.emit(takes_tiles ? vectorized<multiply_tiles>(e.options()) : kHandler<issue>, slots,
         WarpgroupMma{mma, constant("transpose_a") != 0, constant("transpose_b") != 0});
}

void commit(const Op& /*op*/, const Step& step) {
  for_each_whole_warp(step, [&](uint32_t warp) { step.block.async.commit(Queue::kWgmma, warp * kWarpSize); });
}

void wait(const Op& op, const Step& step) {
  for_each_whole_warp(step, [&](uint32_t warp) {
    step.block.async.wait(Queue::kWgmma, warp * kWarpSize, step.registers.read32(op.slots[0], warp * kWarpSize));
  });
}

}  // namespace

Lowerings wgmma_lowerings() {
  using enum Opcode;
  return {
      {kWgmmaMmaAsync, lower_mma},
      {kWgmmaFence, no_effect},
      {kWgmmaCommitGroup, [](Emitter& e) { e.emit<commit>(); }},
      {kWgmmaWaitGroup, [](Emitter& e) { e.emit<wait>(e.all_slots()); }},
  };
}

}  // namespace ptxrun::ops
