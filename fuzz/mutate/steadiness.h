// Finds how much of a profile holds on every correct GPU. A value or a path is steady if it does. The reruns only
// sample the other choices, so what they changed is followed through the program, along with all that could change.
#pragma once

#include "fuzz/mutate/profile.h"
#include "fuzz/reduce/flow.h"

namespace ptxrun::mutate {

/// Why a value may be another on a GPU.
enum Doubt : uint8_t {
  kInexact = 1,    ///< It comes from an address, a NaN, an approximation or the like.
  kTimed = 2,      ///< It depends on the order of threads, or on a path that is not steady.
  kUndefined = 4,  ///< It may come from something that was never written.
};

/// One defined function, and what is found about it.
struct Steadiness {
  const reduce::Flow& flow;
  std::vector<InstructionProfile> profile;                  ///< For each statement.
  std::map<std::string, uint8_t, std::less<>> doubts = {};  ///< For each register, over all its writes.
  std::vector<bool> is_unsteady = {};  ///< For each node, whether other threads may reach it, or more often.
};

/// Fills in the last two members of each.
void find_steadiness(const reduce::EditableProgram& program, std::span<Steadiness> functions);

/// Whether its result depends on which lanes happen to run together.
bool sees_convergence(const reduce::Statement& statement);

}  // namespace ptxrun::mutate
