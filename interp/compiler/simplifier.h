// What the driver's compiler makes of single instructions before it contracts. These rules were measured, and hold
// for that compiler alone; value_flow.cpp is the ordinary analysis that applies them.
#pragma once

#include "interp/compiler/value_flow.h"

namespace ptxrun::compiler {

/// Under a guard, the compiler turns such an instruction into a selection, and any other into a branch.
bool is_speculable(const Instruction& instruction);
/// Whether the compiler's expansion of the instruction has a branch or a call.
bool expands_to_branches(const Instruction& instruction);

/// Each `index` is that of an instruction whose node already has its inputs.
class Simplifier {
 public:
  Simplifier(const Function& function, ValueFlow& flow) : body_(function.body), flow_(flow) {}

  /// See ValueNode::is_fixed.
  bool gives_fixed_values(uint32_t index) const;
  /// The results of an instruction that is no more than a copy or a constant; none for any other.
  std::vector<Origin> simplify(uint32_t index, size_t results);

 private:
  std::vector<Origin> simplify_move(const std::vector<Origin>& inputs, size_t results) const;
  std::optional<Origin> simplify_arithmetic(uint32_t index);
  bool is_square(const Origin& origin) const;
  std::optional<Origin> signed_copy(uint32_t index, Origin origin, bool negate) const;

  const std::vector<Instruction>& body_;
  ValueFlow& flow_;
};

}  // namespace ptxrun::compiler
