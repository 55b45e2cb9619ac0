// Vector clocks for grids of millions of threads: a clock is a tree that shares with its copies whatever they have in
// common, so a copy costs nothing, and a join only as much as the two differ.
#pragma once

#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

/// An agent's logical time, which each of its releases advances.
using Time = uint32_t;
/// Up to 1,024 threads that share one logical time: those of a block, or one kind of their asynchronous work.
using Agent = uint32_t;

/// A time for each thread of each agent. It orders those of the thread's accesses that have an earlier time.
class VectorClock {
 public:
  explicit operator bool() const { return root_ != nullptr; }
  bool operator==(const VectorClock&) const = default;

  /// Those of a warp's `lanes` whose accesses at `time` the clock does not order.
  Lanes unordered(Agent agent, uint32_t warp, Lanes lanes, Time time) const;

  /// Orders what these lanes, or all the threads of the agent, did before `time`.
  void raise(Agent agent, uint32_t warp, Lanes lanes, Time time);
  void raise(Agent agent, Time time);
  void join(const VectorClock& other);

  struct Node;

 private:
  std::shared_ptr<Node> root_;
};

}  // namespace ptxrun::sanitize
