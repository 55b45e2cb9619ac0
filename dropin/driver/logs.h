// The driver's log, which holds what is explained on standard error.
#pragma once

#include <string_view>

namespace ptxrun::dropin {

/// Calls the program's callbacks on this thread.
void add_to_log(std::string_view message);

}  // namespace ptxrun::dropin
