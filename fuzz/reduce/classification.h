// Classifies the instructions of a function, which decides the edits that may touch each.
#pragma once

#include "fuzz/reduce/flow.h"

namespace ptxrun::reduce {

/// Each member has an element for each node of a Flow.
struct Classification {
  /// The instruction does more than load inputs, store results or compute their addresses.
  std::vector<bool> essential;
  /// Another result could make the kernel undefined in a way that the interpreter might not notice.
  std::vector<bool> constrained;
  /// Its result, such as an address, differs between devices, so it can be neither compared nor loaded from a buffer.
  std::vector<bool> opaque;
};

Classification classify(const EditableProgram& program, const Flow& flow);
std::vector<bool> find_essential(const Flow& flow);

/// One instruction with the analyses of its function, for passes to choose by.
struct InstructionInfo {
  const Flow& flow;
  const Classification& classes;
  uint32_t index;
  bool is_in_kernel;

  const Statement& statement() const { return flow.function().body[index]; }
  bool is_essential() const { return classes.essential[index]; }
  bool is_constrained() const { return classes.constrained[index]; }
  bool is_opaque() const { return classes.opaque[index]; }
};
void for_each_instruction(const EditableProgram& program, const std::function<void(const InstructionInfo&)>& visit);
std::vector<uint32_t> ids_where(const EditableProgram& program,
                                const std::function<bool(const InstructionInfo&)>& wanted);

/// Whether it is an unguarded `ld.global` or `st.global` through a register, or a kernel's `ld.param`, with no
/// modifiers.
bool is_plain_access(const Function& function, const Statement& statement);

}  // namespace ptxrun::reduce
