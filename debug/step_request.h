#pragma once

#include "debug/protocol.h"

namespace ptxrun::debug {

/// Where `step`, `finish` and the like are to stop one thread. It also stops on leaving the call at `depth`, and on
/// exiting.
struct StepRequest {
  ThreadId thread;
  uint32_t depth = 0;
  std::optional<Granularity> granularity = {};
  Calls calls = Calls::kStepOver;
  Frame start = {};
  bool only_later_lines = false;
  bool shows_result = false;
  bool leaves_start = false;  ///< No line of the call that `start` is in will do.
  std::vector<Frame> locations = {};
};
PTXRUN_WIRE_MEMBERS(StepRequest, thread, depth, granularity, calls, start, only_later_lines, shows_result, leaves_start,
                    locations)

}  // namespace ptxrun::debug
