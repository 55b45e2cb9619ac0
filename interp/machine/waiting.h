// What a launch does while its threads wait for time, for the host or for another stream.
#pragma once

namespace ptxrun::machine {

struct Grid;
class SpinDetector;

// These three are for after a round in which no cluster finished, and after which none starts.
/// Moves the time on for threads that sleep or watch a clock.
void pass_time(Grid& grid);
/// Waits while a launch only repeats itself. Throws Fault unless something outside it writes to memory that it reads.
void await_change(Grid& grid, const SpinDetector& detector, bool has_blocks_left);
/// Yields to the host, once a launch has done nothing but poll for many rounds.
void let_others_run(Grid& grid);

/// Yields to the host between two ops of a long kernel, which may poll too seldom to seem to be waiting.
void share_time_if_persistent(Grid& grid);

}  // namespace ptxrun::machine
