// `activemask` gives the lanes that happen to be together, which may be any part of those on the same path. That suits
// code that then works with whoever is there, and such code looks at the mask: it elects a leader, or ranks the lanes.
// Code that passes the mask to a collective, and chooses no lane and no branch by it, counts on who is there.
#pragma once

#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

/// The collectives of a kernel that take `activemask` for the lanes that have to take part.
class AssumedMembers {
 public:
  explicit AssumedMembers(const machine::Kernel& kernel);

  /// The `activemask` that the instruction counts on, or null.
  const Site* source_for(const Site& collective) const {
    const auto found = sources_.find(collective.instruction);
    return found != sources_.end() ? found->second : nullptr;
  }

 private:
  std::unordered_map<const ir::Instruction*, const Site*> sources_;
};

}  // namespace ptxrun::sanitize
