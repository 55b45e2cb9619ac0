#include "interp/ops/scalar_parameters.h"

#include <algorithm>

namespace ptxrun::ops {
namespace {

using Role = ir::Variable::Role;

bool is_scalar(const ir::Variable& variable) {
  return variable.space == ir::Space::kParam && variable.role != Role::kKernelInput &&
         (variable.size == 4 || variable.size == 8) && variable.alignment >= variable.size;
}

bool takes_whole(const ir::Instruction& instruction, const ir::Value& mention) {
  if (mention.reg != nullptr || mention.bits != 0) return false;
  if (instruction.is_call()) {
    // A parameter with no size is copied from memory.
    const ir::Function* callee = instruction.callee();
    return callee != nullptr && std::ranges::count(callee->signature.inputs, 0U, &ir::Parameter::size) == 0;
  }
  if (!instruction.is(Opcode::kLd, Opcode::kSt)) return false;
  return instruction.mnemonic->space() == ir::Space::kParam && &mention == &instruction.operand("a")->values.front() &&
         instruction.operand(instruction.is(Opcode::kLd) ? "d" : "b")->values.size() == 1 &&
         isa::bytes_of(instruction.mnemonic->type()) == mention.variable->size;
}

}  // namespace

std::unordered_set<const ir::Variable*> scalar_parameters(const ir::Function& function, const ir::ControlFlow& flow) {
  std::unordered_set<const ir::Variable*> scalars;
  for (const ir::Variable& variable : function.variables) {
    if (is_scalar(variable)) scalars.insert(&variable);
  }
  for (const uint32_t index : ir::reconvergent_order(flow)) {
    const ir::BasicBlock& block = flow.blocks[index];
    std::unordered_set<const ir::Variable*> written;
    for (const ir::Instruction& instruction : std::span(function.body).subspan(block.begin, block.end - block.begin)) {
      ir::for_each_value(instruction, [&](const ir::Value& value, bool is_result) {
        if (value.variable == nullptr || !scalars.contains(value.variable)) return;
        if (!instruction.guard && (is_result || instruction.is(Opcode::kSt))) written.insert(value.variable);
        const bool has_value = value.variable->role == Role::kInput || written.contains(value.variable);
        if (!has_value || !takes_whole(instruction, value)) scalars.erase(value.variable);
      });
    }
    if (block.begin != block.end && !function.body[block.end - 1].has(Effect::kReturn)) continue;
    for (const ir::Parameter& result : function.signature.results) {
      if (!written.contains(result.variable)) scalars.erase(result.variable);
    }
  }
  return scalars;
}

}  // namespace ptxrun::ops
