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

/// All that a report needs, since some races are judged only when a block or the launch ends.
struct Race {
  struct Access {
    const Site* site;
    Agent agent;
    uint32_t warp;
    Lanes lanes;
    bool writes;
  };

  Conflict::Cause cause;
  Access later;
  Access earlier;
  const machine::LaunchConfig* config;
  Block* owner;  ///< Of shared memory, which must still be that block's when the race is reported.
  const std::byte* at;
  uint64_t address;
};

Race race_of(const CurrentAccess& access, uint32_t thread, const Conflict& conflict);

/// What a report calls an access, such as "asynchronous write".
std::string role_of(const Semantics& semantics, bool writes);

void report_race(const HappensBefore& order, const Race& race, Reports& reports);

}  // namespace ptxrun::sanitize
