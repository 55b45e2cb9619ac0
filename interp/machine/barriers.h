// A warp counts once toward a barrier's phase, when all its live threads have arrived, as on the GPU. The phase ends
// when the expected warps have arrived, or when only warps that have exited are missing.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "interp/machine/scheduler.h"

namespace ptxrun::machine {

/// What a barrier op does. Its slots are the result of a reduction, the barrier's number, the thread count and the
/// predicate to reduce.
enum class BarrierAction : uint8_t { kSync, kArrive, kCount, kAll, kAny };

/// Threads that are out of the Scheduler until others arrive, and why. Deadlock reports and the debugger list these.
struct Blocked {
  Position position;
  ThreadSet threads;
  std::string reason;
};

/// A Block's 16 named barriers, for `bar` and `barrier`. It holds the threads that wait at them.
class Barriers {
 public:
  static constexpr uint32_t kCount = 16;

  explicit Barriers(Block& block) : block_(block) {}

  void clear() {
    for (Barrier& barrier : barriers_) barrier.arrived_warps = 0;
  }
  /// Running threads arrive at the barrier op at `position`.
  void arrive(Position position, const ThreadSet& threads);
  /// Whether a barrier of the whole block, at which all its threads arrive together, would let them straight through.
  bool is_unused(uint32_t number) const {
    return number < kCount && barriers_[number].arrived_warps == 0 && barriers_[number].partial_warps.empty();
  }
  /// Threads that have exited are no longer waited for.
  void on_exit();
  void list_blocked(std::vector<Blocked>& blocked) const;

 private:
  /// The current phase of one barrier.
  struct Barrier {
    uint32_t expected_warps = 0;  ///< Zero for the whole block.
    uint32_t arrived_warps = 0;
    std::vector<Group> partial_warps;  ///< Threads that wait for the rest of their warp.
    std::vector<Group> waiting;
  };

  uint32_t number_of(const Barrier& barrier) const { return static_cast<uint32_t>(&barrier - barriers_.data()); }
  void count_arrivals(Barrier& barrier);
  void admit(Barrier& barrier, const ThreadSet& warps);
  bool awaits_only_exited(const Barrier& barrier) const;
  void release(Barrier& barrier);

  Block& block_;
  std::array<Barrier, kCount> barriers_;
};

}  // namespace ptxrun::machine
