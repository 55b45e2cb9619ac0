// With --leaks, reports the memory that the program never freed.
#pragma once

#include "dropin/driver/contexts.h"

namespace ptxrun::dropin {

/// For a context that has just been stopped, and is about to lose its memory.
void report_leaks_of(const CUctx_st& context);
void report_leaks_at_exit();

}  // namespace ptxrun::dropin
