// Everything of one kind that has a name, as seen from one thread.
#pragma once

#include "debug/inspect/format.h"

namespace ptxrun::debug {

struct Named {
  std::string name;  ///< An expression that gives it.
  Value value;
};
/// Of the view's function. None once the thread has exited.
std::vector<Named> registers_of(const Viewpoint& view);
std::vector<Named> parameters_of(const Viewpoint& view);
/// Its local variables, and the shared ones that the kernel uses.
std::vector<Named> variables_of(const Viewpoint& view);
/// The launch's buffers, and the .global and .const variables.
std::vector<Named> globals_of(const Viewpoint& view);
std::vector<Named> special_registers_of(const Viewpoint& view);

/// For `info registers`: the name, the bits and the value.
std::string format_registers(const Viewpoint& view, std::span<const Named> registers);
/// For `info args` and `info locals`: "name = value".
std::string format_named(const Viewpoint& view, std::span<const Named> values);

}  // namespace ptxrun::debug
