#pragma once

#include <span>

#include "interp/machine/block.h"

namespace ptxrun::machine {

/// Runs printf, malloc, free or a failed assert for one thread, and returns its result. Throws ThreadFault.
uint64_t run_system_call(const Code& callee, const Step& step, uint32_t thread, std::span<const Uint128> arguments);
/// Not for the device runtime.
uint64_t run_system_call(ir::SystemCall call, const Step& step, uint32_t thread, std::span<const Uint128> arguments);

}  // namespace ptxrun::machine
