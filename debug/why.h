// Where a value came from.
#pragma once

#include "debug/session.h"

namespace ptxrun::debug {

struct Explanation {
  std::string text;
  std::vector<Hit> steps;  ///< As the text numbers them, from 1. Each is at the tick of its instruction.
};

/// Follows the value of a register or of memory back, through everything that only moved it. The session does not move.
Explanation explain(Session& session, const std::string& expression);

}  // namespace ptxrun::debug
