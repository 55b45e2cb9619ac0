// Everything of one kind that has a name, as seen from one thread.
#pragma once

#include "debug/inspect/format.h"

namespace ptxrun::debug {

struct Named {
  std::string name;  ///< An expression that gives it.
  Value value;
};
/// The registers of the view's function. There are none once the thread has exited.
std::vector<Named> registers_of(const ThreadView& view);
std::vector<Named> parameters_of(const ThreadView& view);
/// The function's local variables, and the shared ones that the kernel uses.
std::vector<Named> variables_of(const ThreadView& view);
/// The launch's buffers, and the .global and .const variables.
std::vector<Named> globals_of(const ThreadView& view);
std::vector<Named> special_registers_of(const ThreadView& view);

/// For `info registers`: the name, the bits and the value.
std::string format_registers(const ThreadView& view, std::span<const Named> registers);
/// For `info args` and `info locals`: "name = value".
std::string format_named(const ThreadView& view, std::span<const Named> values);

}  // namespace ptxrun::debug
