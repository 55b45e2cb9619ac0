// Under `exec --debug` each launch has a debugger of its own. This is what one leaves for the next.
#pragma once

#include "debug/console.h"

namespace ptxrun::debug {

/// The console's breakpoints on code, its displays and its settings. They mean the same in any program.
std::string handover_from(Console& console);
/// Sets those in a new session. A breakpoint whose location or threads its launch lacks is pending.
void take_over(Console& console, std::string_view handover);

}  // namespace ptxrun::debug
