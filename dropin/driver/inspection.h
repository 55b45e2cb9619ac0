#pragma once

#include "dropin/driver/modules.h"

namespace ptxrun::dropin {

/// Whether launches are captured or debugged.
bool is_inspecting();

/// Called just before each kernel runs, with the lock held.
void inspect(const CUfunc_st& function, const KernelCall& call);

}  // namespace ptxrun::dropin
