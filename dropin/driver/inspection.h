#pragma once

#include "dropin/driver/modules.h"

namespace ptxrun::dropin {

/// Called just before each kernel runs, with the lock held.
void inspect(const CUfunc_st& function, const KernelCall& call);

}  // namespace ptxrun::dropin
