// Each warp of a warpgroup computes its own 16 rows.
#include "interp/machine/addressing.h"
#include "interp/ops/families.h"
#include "interp/ops/mma.h"

namespace ptxrun::ops {
namespace {

using numerics::Matrix;
using Queue = machine::AsyncWork::Queue;

constexpr uint32_t kRowsPerWarp = 16;
constexpr uint32_t kChunkBytes = 16;

/// A matrix in shared memory, as pointers to its chunks of 16 bytes.
class SharedMatrix {
 public:
  SharedMatrix(const Step& step, uint32_t thread, uint64_t descriptor, uint32_t first_row, const Fragment& fragment,
               bool transposed)
      : fragment_(fragment), transposed_(transposed) {
    const auto field = [&](uint32_t bit) { return static_cast<uint32_t>(descriptor >> bit & 0x3FFF) * kChunkBytes; };
    const uint32_t leading = field(16);
    const uint32_t stride = field(32);
    const uint32_t width = std::array{1U, 8U, 4U, 2U}[descriptor >> 62];  // Of the swizzle's pattern, in chunks.
    const auto base_offset = static_cast<uint32_t>(descriptor >> 49 & 7);
    machine::Accessor accessor(step, Space::kShared, Direction::kRead, kChunkBytes);
    for_each_chunk([&](uint32_t row, uint32_t k) {
      // A line is what runs through a chunk: along K, or along the rows if the matrix is transposed.
      const uint32_t line = transposed ? k : first_row + row;
      const uint32_t chunk = (transposed ? first_row + row : k) / per_chunk();
      const uint32_t across =
          width > 1 ? chunk % width * kChunkBytes + chunk / width * leading : chunk * (transposed ? stride : leading);
      const uint32_t down = line % 8 * width * kChunkBytes + line / 8 * (transposed && width == 1 ? leading : stride);
      const uint32_t address = (field(0) + across + down) & 0x3FFFF;
      chunks_.push_back(accessor.at(
          thread, step.block.shared_base() + (address ^ ((address >> 7) - base_offset) % width * kChunkBytes)));
      if (step.block.config.observers) announce(step, thread, Direction::kRead, {chunks_.back(), kChunkBytes});
    });
  }

  Matrix read() const {
    Matrix matrix(fragment_.rows, fragment_.columns);
    auto next = chunks_.begin();
    for_each_chunk([&](uint32_t row, uint32_t k) {
      if (fragment_.bits == 16) {
        const auto halves = load_as<std::array<uint16_t, 8>>(*next++);
        const size_t step = transposed_ ? matrix.columns : 1;
        for (size_t i = 0; i < halves.size(); ++i) (&matrix(row, k))[i * step] = halves[i];
        return;
      }
      auto bits = load_as<Uint128>(*next++);
      for (uint32_t i = 0; i < per_chunk(); ++i, bits >>= fragment_.bits)
        (transposed_ ? matrix(row + i, k) : matrix(row, k + i)) =
            static_cast<uint64_t>(bits) & low_bits(fragment_.bits);
    });
    return matrix;
  }

 private:
  uint32_t per_chunk() const { return 8 * kChunkBytes / fragment_.bits; }

  template <class Visit>
  void for_each_chunk(const Visit& visit) const {
    const uint32_t elements = per_chunk();
    for (uint32_t row = 0; row < fragment_.rows; row += transposed_ ? elements : 1) {
      for (uint32_t k = 0; k < fragment_.columns; k += transposed_ ? 1 : elements) visit(row, k);
    }
  }

  Fragment fragment_;
  bool transposed_;
  std::vector<std::byte*> chunks_;
};

struct WarpgroupMma {
  Mma mma;
  bool transpose_a;
  bool transpose_b;
};

/// The accumulators start at kSums, and A follows them.
enum SlotIndex : uint8_t { kB, kAccumulate, kMetadata, kSelector, kSums };

void issue(const Op& op, const Step& step, WarpgroupMma group) {
  const Mma& mma = group.mma;
  const std::span slots = op.slots;
  const std::span sum_slots = slots.subspan(kSums, mma.d().registers());
  const std::span a_slots = slots.subspan(kSums + sum_slots.size());
  for_each_whole_warp(step, [&](uint32_t warp) {
    const uint32_t thread = warp * kWarpSize;
    const auto in_shared = [&](const Slot& descriptor, uint32_t first_row, const Fragment& fragment, bool transposed) {
      return SharedMatrix(step, thread, step.registers.read64(descriptor, thread), first_row, fragment, transposed);
    };
    numerics::Factors factors;
    std::optional<SharedMatrix> a;
    if (a_slots.size() == 1) {
      a = in_shared(a_slots.front(), warp % 4 * kRowsPerWarp, mma.a(), group.transpose_a);
    } else {
      factors.a = WarpVector{step.registers, a_slots, warp}.read(mma.a());
    }
    if (mma.sparse) factors.partners = read_partners({step.registers, slots.subspan(kMetadata, 2), warp}, mma.a());
    auto multiply = [mma, factors = std::move(factors), a = std::move(a),
                     b = in_shared(slots[kB], 0, mma.b(), group.transpose_b),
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
  e.emit<issue>(slots, WarpgroupMma{mma, constant("transpose_a") != 0, constant("transpose_b") != 0});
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
