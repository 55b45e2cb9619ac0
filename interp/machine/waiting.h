// What a launch does while its threads wait for time, for the host or for another stream.
#pragma once

namespace ptxrun::machine {

struct Grid;
class SpinDetector;

// These three are for after a round in which no cluster finished, and after which none starts.
/// Moves the time on for threads that sleep or watch a clock.
void pass_time(Grid& grid);
/// For a launch that only repeats itself. Throws Fault unless something outside it writes to memory that it reads.
void await_change(Grid& grid, const SpinDetector& detector, bool has_blocks_left);
/// For a launch that has done nothing but poll for many rounds.
void let_others_run(Grid& grid);

/// For any time between two ops. A kernel may poll for the host too seldom to seem to be waiting.
void share_time_if_persistent(Grid& grid);

}  // namespace ptxrun::machine
