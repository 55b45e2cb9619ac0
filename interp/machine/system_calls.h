#pragma once

#include <span>

#include "interp/machine/block.h"

namespace ptxrun::machine {

/// Runs printf, malloc, free, a failed assert or a device runtime call for one thread. Throws ThreadFault.
uint64_t run_system_call(const Code& callee, const Step& step, uint32_t thread, std::span<const Uint128> arguments);
/// This overload takes any call but one to the device runtime.
uint64_t run_system_call(ir::SystemCall call, const Step& step, uint32_t thread, std::span<const Uint128> arguments);

constexpr uint64_t kMostPrintedBytes = uint64_t{1} << 30;

// These two are in printf.cpp.
/// Reads from a generic address up to a NUL, or `most` characters.
std::string read_string(const Step& step, uint32_t thread, uint64_t address, size_t most = std::string::npos);
/// Runs vprintf, and returns how many arguments it took.
uint64_t run_printf(const Step& step, uint32_t thread, uint64_t format, uint64_t arguments);

}  // namespace ptxrun::machine
