// The pieces of a kernel that are counted apart.
#pragma once

#include <vector>

#include "interp/machine/code.h"

namespace ptxrun::observe {

/// A function of a kernel. One of the toolkit's, which -G does not inline, is a part again for each of the user's calls
/// that leads to it, so that its work can be counted at that line.
struct Part {
  const ir::Function* function = nullptr;
  const ir::Function* caller = nullptr;  ///< Null for the part that takes whatever no such call has led to.
  uint32_t call = 0;                     ///< An index in the caller's body.
};

/// Whether it has no lines, or was written in the toolkit.
bool is_toolkit_function(const ir::Function& function);

/// The function and those that it calls by name, directly or not.
std::vector<const ir::Function*> functions_called_from(const ir::Function& function, const ir::Program& program);

/// The kernel's functions in their order, and then the parts that have a caller, if those are wanted.
std::vector<Part> parts_of(const machine::Kernel& kernel, bool splits_by_call);

}  // namespace ptxrun::observe
