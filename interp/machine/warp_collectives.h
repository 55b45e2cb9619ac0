// A `.sync` operation runs once for a warp, when every live lane of its member mask has arrived with the same operation
// and mask, from whatever position. An `.aligned` matrix op runs when all 32 lanes are at that very op.
#pragma once

#include <vector>

#include "interp/machine/barriers.h"

namespace ptxrun::machine {

/// Each lane's operands of a collective: a shuffle, a vote or another operation across a warp.
struct WarpInputs {
  WarpCells<uint64_t> a;
  WarpCells<uint32_t> b;
  WarpCells<uint32_t> c;
};

/// Each lane's value and predicate that result from a collective.
struct WarpResults {
  WarpCells<uint32_t> d;
  Lanes p;
};

/// The function that computes a collective, such as a shuffle or a vote, and the key by which lanes are matched.
struct WarpOperation {
  using Function = void (*)(const WarpInputs& in, Lanes members, WarpResults& out);

  Function apply;
  /// The opcode, its mode and whether it is signed. Lanes take part together only if they agree on these.
  std::tuple<Opcode, size_t, bool> identity;
};

/// Indices into the slots of a collective's op.
struct CollectiveSlots {
  enum Index : uint8_t { kD, kP, kA, kB, kC, kMembers };
};
using CollectiveSlot = CollectiveSlots::Index;

/// Lanes of one warp that arrive at a collective from one position, with one member mask.
struct Participants {
  Position position;
  uint32_t warp = 0;
  Lanes lanes = 0;
  Lanes members = 0;

  /// Whether the two arrive at the same collective.
  bool matches(const Participants& other) const;
};

/// For a shuffle that is about to run: the lane that each lane will read.
WarpCells<uint32_t> shuffle_sources(std::span<const Participants> arrivals);

/// Runs a Block's collectives, and holds the lanes that wait for the rest of their member mask or warp.
class WarpCollectives {
 public:
  explicit WarpCollectives(Block& block) : block_(block) {}

  /// Running threads arrive at the op at `position`.
  void arrive(Position position, const ThreadSet& threads);
  /// Runs an operation with no member mask, in which the lanes that are here take part.
  void run_with_present(Position position, const ThreadSet& threads) const;
  /// For an .aligned op: the warps whose lanes are now all at `position`, which the caller must run at once. The other
  /// threads wait. Throws ThreadFault for a warp that has lost lanes.
  ThreadSet gather_warps(Position position, ThreadSet threads);
  /// Threads that have exited are no longer waited for.
  void on_exit();
  void list_blocked(std::vector<Blocked>& blocked) const;

 private:
  void run(std::span<const Participants> arrivals) const;
  Lanes missing_for(const Participants& arrival) const;
  /// Runs the collective that `arrival` waits for, if no lane is missing.
  bool try_to_complete(Participants arrival);

  Block& block_;
  std::vector<Participants> waiting_;
  std::vector<Participants> partial_warps_;
};

}  // namespace ptxrun::machine
