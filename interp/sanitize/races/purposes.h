#pragma once

#include "interp/sanitize/races/semantics.h"

namespace ptxrun::sanitize {

/// Works out what each read is for, from where its value goes: a poll, a check, a ticket, or the guess of a
/// compare-and-swap. `all` is by Site::number.
void find_purposes(const machine::Kernel& kernel, std::vector<Semantics>& all);

}  // namespace ptxrun::sanitize
