#pragma once

#include "interp/sanitize/races/conflicts.h"

namespace ptxrun::sanitize {

/// The access that is being checked.
struct CurrentAccess {
  const Site* site = nullptr;
  Block* block = nullptr;
  const observe::Area* area = nullptr;
  Direction direction = Direction::kRead;
};

/// What a report calls an access, such as "asynchronous write".
std::string role_of(const Semantics& semantics, bool writes);

void report_race(const HappensBefore& order, const CurrentAccess& access, uint32_t thread, const Conflict& conflict,
                 Reports& reports);

}  // namespace ptxrun::sanitize
