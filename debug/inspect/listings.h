// Everything of one kind that has a name, as seen from one thread.
#pragma once

#include "debug/inspect/format.h"

namespace ptxrun::debug {

struct Named {
  std::string name;  ///< An expression that gives it.
  Value value;
  bool is_hidden = false;  ///< The name gives something else, which an inner scope declares.
  std::string error = {};  ///< Why it has no value.
};

/// Whether the DWARF describes the variables of the view's frame.
bool has_source_frame(const ThreadView& view);
/// The frame's variables in the source, those of the innermost scope first.
std::vector<Named> source_locals_of(const ThreadView& view);
std::vector<Named> source_arguments_of(const ThreadView& view);
/// "n=3, v=...", as in gdb's frames. Empty without DWARF.
std::string describe_arguments(const ThreadView& view);

/// The registers of the view's function. There are none once the thread has exited.
std::vector<Named> registers_of(const ThreadView& view);
std::vector<Named> parameters_of(const ThreadView& view);
/// The function's local variables, and the shared ones that the kernel uses.
std::vector<Named> variables_of(const ThreadView& view);
/// The launch's buffers, and the .global and .const variables, as the source has them if it is described.
std::vector<Named> globals_of(const ThreadView& view);
std::vector<Named> special_registers_of(const ThreadView& view);

/// For `info registers`: the name, the bits and the value.
std::string format_registers(const ThreadView& view, std::span<const Named> registers);
/// Its value, or why it has none.
std::string format_listed(const ThreadView& view, const Named& named, const Format& how = {});
/// For `info args` and `info locals`: "name = value".
std::string format_named(const ThreadView& view, std::span<const Named> values);

}  // namespace ptxrun::debug
