// Where the threads of a block stand, and what they wait for.
#pragma once

#include <string>
#include <vector>

#include "debug/inspect/viewpoint.h"

namespace ptxrun::debug {

/// Threads of one block that share a position and a state.
struct Standing {
  enum class State : uint8_t { kRunning, kReady, kPutOff, kBlocked, kExited };

  State state = State::kExited;
  /// At the instruction that they run next, or wait in; or at the end of a function that has no `ret`. It has no
  /// activation once they have exited.
  machine::Position position = {};
  machine::ThreadSet threads = {};
  std::string awaited = {};  ///< By those that are blocked.
};

/// Each thread is in exactly one. Those that run come first, and those that have exited last.
std::vector<Standing> standings_of(machine::Block& block);
Standing standing_of(machine::Block& block, uint32_t thread);
/// "running", "ready", "waiting for barrier 0, which 1 of 2 warps have reached".
std::string describe_state(const Standing& standing);
/// For `info lanes`: a line for each group of the warp's lanes, with its line and state. A star marks the view's.
std::string format_divergence(const Viewpoint& view);
/// For `info warps`: those lines for the whole block. Neighbouring warps with equal lines share them.
std::string format_warps(const Viewpoint& view);

/// `position`, and the calls that led there.
std::vector<machine::Position> call_stack(machine::Position position);
/// The view from one of a thread's frames, of which 0 is the innermost. One past the outermost gives that.
Viewpoint viewpoint_of(Symbols& symbols, machine::Block& block, uint32_t thread, size_t frame = 0);
/// The same position, seen from another thread of the block. It has no activation unless that thread is in the call.
Viewpoint seen_from(const Viewpoint& view, uint32_t thread);

}  // namespace ptxrun::debug
