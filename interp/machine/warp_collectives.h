#pragma once

#include <vector>

#include "interp/machine/barriers.h"

namespace ptxrun::machine {

struct WarpInputs {
  WarpCells<uint64_t> a;
  WarpCells<uint32_t> b;
  WarpCells<uint32_t> c;
};

struct WarpResults {
  WarpCells<uint32_t> d;
  Lanes p;
};

/// The parameters of an op that works across a warp.
struct WarpOperation {
  using Function = void (*)(const WarpInputs& in, Lanes members, WarpResults& out);

  Function apply;
  /// The opcode, its mode and whether it is signed. Lanes take part together only if they agree on these.
  std::tuple<Opcode, size_t, bool> identity;
};

/// The slots of such an op.
struct CollectiveSlots {
  enum Index : uint8_t { kD, kP, kA, kB, kC, kMembers };
};
using CollectiveSlot = CollectiveSlots::Index;

/// Lanes that come to an operation at one position, with one member mask.
struct Participants {
  Position position;
  uint32_t warp = 0;
  Lanes lanes = 0;
  Lanes members = 0;

  bool meets(const Participants& other) const;
};

/// For a shuffle that is about to run: the lane that each lane will read.
WarpCells<uint32_t> shuffle_sources(std::span<const Participants> parties);

/// Runs `.sync` operations. Threads meet by operation and member mask, wherever in the program each of them stands.
class WarpCollectives {
 public:
  explicit WarpCollectives(Block& block) : block_(block) {}

  /// Running threads arrive at the op at `position`.
  void arrive(Position position, const ThreadSet& threads);
  /// The same for an operation with no member mask, in which whoever is here takes part.
  void run_with_present(Position position, const ThreadSet& threads) const;
  /// For an .aligned op: the warps whose lanes are now all at `position`, which the caller must run at once. The other
  /// threads wait. Throws ThreadFault for a warp that has lost lanes.
  ThreadSet gather_warps(Position position, ThreadSet threads);
  /// Threads that have exited are no longer waited for.
  void on_exit();
  void list_blocked(std::vector<Blocked>& blocked) const;

 private:
  void run(std::span<const Party> parties) const;
  Lanes missing_for(const Party& party) const;
  /// Runs the meeting that `party` waits for, if everyone is there.
  bool try_to_meet(Party party);

  Block& block_;
  std::vector<Party> waiting_;
  std::vector<Party> gathering_;
};

}  // namespace ptxrun::machine
