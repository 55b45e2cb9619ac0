// Vector clocks for grids of millions of threads: a clock is a tree that shares with its copies whatever they have in
// common, so a copy costs nothing, and a join only as much as the two differ.
#pragma once

#include <memory>

#include "interp/machine/threads.h"

namespace ptxrun::sanitize {

using machine::Lanes;

/// Counts a party's releases. An access is known to a clock that has a later time for its thread.
using Time = uint32_t;
/// Up to 1,024 threads that keep one time: those of a block, or one kind of their asynchronous work.
using Party = uint32_t;

class Clock {
 public:
  explicit operator bool() const { return root_ != nullptr; }
  bool operator==(const Clock&) const = default;

  /// Those of a warp's `lanes` whose accesses at `time` the clock does not know.
  Lanes unknown(Party party, uint32_t warp, Lanes lanes, Time time) const;

  /// Learns what these lanes did before `time`.
  void raise(Party party, uint32_t warp, Lanes lanes, Time time);
  /// The same for all the threads of a party.
  void raise(Party party, Time time);
  void join(const Clock& other);

  struct Node;

 private:
  std::shared_ptr<Node> root_;
};

}  // namespace ptxrun::sanitize
