// What each instruction of a function is for, which decides the moves that may touch it.
#pragma once

#include "fuzz/reduce/flow.h"

namespace ptxrun::reduce {

struct Roles {
  /// It does more than load inputs, store results or compute their addresses.
  std::vector<bool> essential;
  /// Another value from it could make the kernel undefined in a way that the interpreter need not notice.
  std::vector<bool> delicate;
  /// Its result is an address or the like, so it can be neither stored nor supplied.
  std::vector<bool> opaque;
};

Roles find_roles(const Draft& draft, const Flow& flow);
std::vector<bool> find_essential(const Flow& flow);

/// An unguarded `ld.global` or `st.global` through a register, or a kernel's `ld.param`, with no modifiers.
bool is_plain_access(const Function& function, const Statement& statement);

/// The instruction with its names and constants abstracted.
std::string shape_of(const Draft& draft, const Function& function, Statement instruction);

}  // namespace ptxrun::reduce
