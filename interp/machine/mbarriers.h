// An mbarrier's whole state is its 64 bits in shared memory. A thread that tests an incomplete phase is blocked until
// the phase completes, or until nothing else can run and the test fails. So waiting costs no iterations of its loop.
#pragma once

#include <vector>

#include "interp/machine/barriers.h"

namespace ptxrun::machine {

/// The decoded bits of one mbarrier, or of the state that an arrival returns.
struct Mbarrier {
  static constexpr int64_t kMostCounted = (1 << 20) - 1;

  int64_t expected = 0;
  int64_t pending = 0;
  int64_t bytes = 0;  ///< Expected and not yet transferred; negative if the transfer came first.
  bool phase = false;

  static Mbarrier from_bits(uint64_t bits);
  uint64_t bits() const;
};

/// What one operation adds to an mbarrier's bytes, and takes from its pending and expected arrivals.
struct MbarrierChange {
  int64_t bytes = 0;
  int64_t arrivals = 0;
  int64_t drops = 0;
};

/// Updates the mbarriers in one Block's shared memory, and holds the threads that wait on them.
class Mbarriers {
 public:
  explicit Mbarriers(Block& block) : block_(block) {}

  /// Returns the state before the change. Throws ThreadFault.
  Mbarrier change(std::byte* barrier, const MbarrierChange& change, uint32_t thread);

  /// Running threads wait at the op at `position` for the current phase. The op's first slot takes the result.
  void wait(const std::byte* barrier, uint64_t address, Position position, const ThreadSet& threads);
  /// These running threads found their phase complete.
  void pass(const ThreadSet& threads) { failed_.remove(threads); }
  /// Lets every waiting thread go on with a false result.
  void time_out();

  std::vector<const std::byte*> awaited() const;
  bool has_waiters() const { return !waiters_.empty(); }
  void list_blocked(std::vector<Blocked>& blocked) const;

 private:
  /// Threads that wait on one mbarrier. Its .shared or generic `address` is for reports.
  struct Waiter {
    const std::byte* barrier;
    uint64_t address;
    Group group;
  };

  void wake(const Waiter& waiter, bool complete);

  Block& block_;
  ThreadSet failed_;  ///< Under a seeded schedule, the threads whose last test failed without blocking.
  std::vector<Waiter> waiters_;
};

}  // namespace ptxrun::machine
