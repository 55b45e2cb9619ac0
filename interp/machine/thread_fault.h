#pragma once

#include <fmt/format.h>

#include <string>

#include "support/fault.h"

namespace ptxrun::machine {

/// What a handler throws. The Block adds the thread's position and call stack, and throws a Fault.
struct ThreadFault {
  FaultKind kind;
  uint32_t thread;
  std::string message;
  std::optional<uint64_t> global_address = {};
};

template <class... Arguments>
ThreadFault illegal_instruction(uint32_t thread, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {FaultKind::kIllegalInstruction, thread, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

}  // namespace ptxrun::machine
