// The fast path for memory, which checks a warp's addresses together. A warp gets a span only if every active lane's
// access is aligned and lies in one region, or in its own stack. So a span hides no fault: other warps go lane by lane.
#pragma once

#include <algorithm>
#include <utility>

#include "interp/ops/access.h"

namespace ptxrun::ops {

/// The host memory that the lanes of one warp access.
struct WarpSpan {
  enum class Pattern : uint8_t {
    kUnchecked,  ///< The lanes must go one by one; one of them may fault.
    kRun,        ///< All 32 lanes, each right after the last. No offsets.
    kSame,       ///< All 32 lanes at one address. No offsets.
    kScattered,  ///< An idle lane has the offset of one that is not.
  };

  Pattern pattern;
  bool is_on_stacks = false;
  std::byte* host;
  alignas(64) WarpCells<uint32_t> offsets;

  /// Calls `visit(lane, pointer)` for each of `lanes`, in order.
  template <class Visit>
  void for_each(Lanes lanes, uint32_t size, const Visit& visit) const {
    std::byte* const start = host;  // The compiler must assume that `visit` writes to the span.
    if (pattern == Pattern::kRun) {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) visit(lane, start + size_t{lane} * size);
    } else if (pattern == Pattern::kSame) {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) visit(lane, start);
    } else if (lanes == kAllLanes) {
#pragma GCC unroll 8
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) visit(lane, start + offsets[lane]);
    } else {
      for (const uint32_t lane : SetBits(lanes)) visit(lane, start + offsets[lane]);
    }
  }
};

/// An op's threads access memory in a burst, which the host's own prefetcher does not foresee. This guesses, from where
/// the op's first thread was last time, how far from its accesses those of a later turn will be. Zero for no guess.
inline ptrdiff_t distance_to_prefetch(const Op& op, const Step& step, const MemoryOperand& memory,
                                      const std::byte* first) {
  if (memory.space != Space::kGlobal && memory.space != Space::kGeneric) return 0;
  auto& all = step.block.grid.last_accesses;
  const auto now = std::bit_cast<uintptr_t>(first);
  return static_cast<ptrdiff_t>(
      2 * (now - std::exchange(all[std::bit_cast<uintptr_t>(&op) / sizeof(Op) % all.size()], now)));
}

inline void prefetch(const std::byte* run, ptrdiff_t distance, uint32_t bytes) {
  for (uint32_t offset = 0; offset < bytes; offset += sizeof(machine::CacheLine))
    __builtin_prefetch(
        std::bit_cast<const void*>(std::bit_cast<uintptr_t>(run) + static_cast<uintptr_t>(distance) + offset));
}

void note_span(const machine::Accessor& accessor, Lanes lanes, const WarpSpan& span);

/// Finds the spans of one op's warps. `Base` is the cell of the address.
template <class Base>
class WarpSpans {
 public:
  WarpSpans(const Op& op, const Step& step, const MemoryOperand& memory, Direction direction, uint32_t size)
      : step_(step),
        accessor_(step, memory.space, direction, size),
        bases_(step.registers.column<Base>(op.slots.back())),
        offset_(static_cast<Base>(memory.offset_in(step))),
        size_(size) {
    if (memory.polls) step.block.scheduler.note_polling();
    accessor_.allow_partial();
    accessor_.allow_failure();
    if (memory.is_deferrable) accessor_.defer_updates();
  }

  /// Marks what a span that has just been found will access, if the grid speculates.
  void note(Lanes lanes, const WarpSpan& span) const {
    if (accessor_.is_logged() && !span.is_on_stacks) [[unlikely]]
      note_span(accessor_, lanes, WarpSpan(span));
  }

  void find(uint32_t warp, Lanes lanes, WarpSpan& span) {
    using enum WarpSpan::Pattern;
    constexpr uint32_t kLast = kWarpSize - 1;
    const Base* const bases = bases_[warp];
    const uint32_t leader = machine::lowest(lanes);
    std::byte* const first = accessor_.at(warp * kWarpSize + leader, Base{bases[leader] + offset_});
    const auto [region, starts] = accessor_.last_region();
    const auto position = static_cast<uint64_t>(std::bit_cast<uintptr_t>(first) - std::bit_cast<uintptr_t>(region));
    if (position >= starts) return find_on_stacks(warp, lanes, first, span);

    span.host = first;
    if (lanes == kAllLanes) {
      const Base extent = bases[kLast] - bases[0];
      if (extent == kLast * size_ && position + extent < starts && steps_by(bases, size_)) {
        span.pattern = kRun;
        return;
      }
      if (extent == 0 && steps_by(bases, 0)) {
        span.pattern = kSame;
        return;
      }
    }
    // Offsets have 32 bits, so a larger region is seen through a window.
    constexpr uint64_t kWindow = uint64_t{1} << 30;
    const uint64_t before = std::min(position, kWindow);
    span.host = first - before;
    scatter(bases, lanes, static_cast<Base>(before), static_cast<Base>(before + std::min(starts - position, kWindow)),
            span);
  }

 private:
  static bool steps_by(const Base* bases, Base step) {
    Base differences = 0;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) differences |= bases[lane] - bases[0] - lane * step;
    return differences == 0;
  }

  /// The leader is at `own`, and every offset must be below `end`.
  void scatter(const Base* bases, Lanes lanes, Base own, Base end, WarpSpan& span) const {
    const Base leader = bases[machine::lowest(lanes)];
    const Base misalignment = size_ - 1;
    Base bad = 0;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const Base distance = (bases[lane] - leader) & machine::all_if<Base>(lanes, lane);
      span.offsets[lane] = static_cast<uint32_t>(own + distance);
      bad |= (distance & misalignment) | static_cast<Base>(own + distance >= end);
    }
    span.pattern = bad == 0 ? WarpSpan::Pattern::kScattered : WarpSpan::Pattern::kUnchecked;
  }

  /// The leader's address is in its stack, unless its access is partial or bad. It is enough that the others' are too,
  /// and that their stacks are as deep.
  void find_on_stacks(uint32_t warp, Lanes lanes, std::byte* first, WarpSpan& span) const {
    using machine::LocalMemory;
    span.pattern = WarpSpan::Pattern::kUnchecked;
    if (first == nullptr) return;
    const Slot& stack_pointer = step_.block.here().activation->code->stack_pointer;
    if (!stack_pointer.is_uniform()) return;
    span.is_on_stacks = true;
    LocalMemory& local = step_.block.local;
    const uint32_t bottom = step_.registers.read32(stack_pointer, 0);
    span.host = local.at(warp * kWarpSize, bottom);
    const auto own = static_cast<Base>(first - local.at(warp * kWarpSize + machine::lowest(lanes), bottom));
    scatter(bases_[warp], lanes, own, LocalMemory::kTop - bottom - size_ + 1, span);
    const auto stride = static_cast<uint32_t>(local.stack_size());
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) span.offsets[lane] += lane * stride;
  }

  const Step& step_;
  machine::Accessor accessor_;
  machine::Column<Base> bases_;
  Base offset_;
  uint32_t size_;
};

/// Tells the observers.
void announce_span(const Op& op, const Step& step, Direction direction, uint32_t size, uint32_t elements, uint32_t warp,
                   const WarpSpan& span);

/// Calls `visit(warp, lanes, span)` for each warp, and runs `Careful` instead for one that has no span.
template <class Base, auto Careful, class Visit>
void for_each_warp_span(const Op& op, const Step& step, const MemoryOperand& memory, Direction direction, uint32_t size,
                        const Visit& visit) {
  WarpSpans<Base> spans(op, step, memory, direction, size);
  std::optional<ptrdiff_t> ahead;
  for (const uint32_t warp : step.threads.warps()) {
    const Lanes lanes = step.threads[warp];
    WarpSpan span;
    spans.find(warp, lanes, span);
    if (span.pattern == WarpSpan::Pattern::kUnchecked) [[unlikely]] {
      run_for_lanes(execute<Careful>, op, step, warp, lanes);
      continue;
    }
    spans.note(lanes, span);
    if (span.pattern == WarpSpan::Pattern::kRun) {
      if (!ahead) ahead = distance_to_prefetch(op, step, memory, span.host);
      if (*ahead != 0) prefetch(span.host, *ahead, kWarpSize * size);
    }
    // The copy lets a run with no observers keep the span in registers.
    if (op.site != nullptr) [[unlikely]]
      announce_span(op, step, direction, size, memory.count, warp, WarpSpan(span));
    visit(warp, lanes, span);
  }
}

/// Whether spans may be used. They add offsets in the base's width, which is wrong for a 32-bit global address.
inline bool can_use_spans(const Emitter& e, const MemoryOperand& memory, const Slot& base) {
  return e.options().takes_warps_whole() &&
         (base.cell_size == sizeof(uint64_t) || (memory.space != Space::kGeneric && memory.space != Space::kGlobal));
}

}  // namespace ptxrun::ops
