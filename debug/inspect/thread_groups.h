// Where the threads of a block are, and what they wait for.
#pragma once

#include <string>
#include <vector>

#include "debug/inspect/thread_view.h"

namespace ptxrun::debug {

/// Threads of one block that share a position and a state.
struct ThreadGroup {
  enum class State : uint8_t { kRunning, kReady, kDeferred, kBlocked, kExited };

  State state = State::kExited;
  /// The instruction that they run next or wait in, or the end of a function that has no `ret`. It has no
  /// activation once they have exited.
  machine::Position position = {};
  machine::ThreadSet threads = {};
  std::string awaited = {};  ///< What blocked threads wait for.
};

/// Each thread is in exactly one group. The running group comes first, and the threads that have exited come last.
std::vector<ThreadGroup> groups_of(machine::Block& block);
ThreadGroup group_of(machine::Block& block, uint32_t thread);
/// "running", "ready", "waiting for barrier 0, which 1 of 2 warps have reached".
std::string describe_state(const ThreadGroup& group);
/// For `info lanes`: a line for each group of the warp's lanes, with its line and state. A star marks the view's.
/// With `in_source`, the line is the user's innermost, and no line of PTX is named.
std::string format_divergence(const ThreadView& view, bool in_source = false);
/// For `info warps`: those lines for the whole block. Neighbouring warps with equal lines share them.
std::string format_warps(const ThreadView& view, bool in_source = false);

/// `position`, and the calls that led there.
std::vector<machine::Position> call_stack(machine::Position position);
/// The view from one of a thread's frames, of which 0 is the innermost. A larger number gives the outermost.
ThreadView view_of(Symbols& symbols, machine::Block& block, uint32_t thread, size_t frame = 0, uint32_t inlined = 0);
/// The same position, seen from another thread of the block. It has no activation unless that thread is in the call.
ThreadView seen_from(const ThreadView& view, uint32_t thread);

}  // namespace ptxrun::debug
