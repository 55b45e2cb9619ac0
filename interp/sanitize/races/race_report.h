#pragma once

#include "interp/sanitize/races/conflicts.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

/// The access that is being judged.
struct CurrentAccess {
  const machine::Site* site = nullptr;
  machine::Block* block = nullptr;
  const observe::Area* area = nullptr;
  machine::Direction direction = machine::Direction::kRead;
};

/// "asynchronous write"
std::string role_of(const machine::Site& site, const Semantics& meaning, bool writes);

void report_race(const Causality& causality, const CurrentAccess& access, uint32_t thread, const Conflict& conflict,
                 Reports& reports);

}  // namespace ptxrun::sanitize
