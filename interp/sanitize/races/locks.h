#pragma once

#include "interp/sanitize/checks.h"
#include "interp/sanitize/races/flags.h"

namespace ptxrun::sanitize {

/// Finds the locks that lack a fence, whichever thread took them first.
Check lock_check(HappensBefore& order, Flags& flags, Reports& reports);

}  // namespace ptxrun::sanitize
