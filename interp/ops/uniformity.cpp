#include "interp/ops/uniformity.h"

namespace ptxrun::ops {
namespace {

using ir::Value;

bool is_of_the_block(isa::Special id) {
  using enum isa::Special;
  return id == kNtid || id == kCtaid || id == kNctaid || (id >= kIsExplicitCluster && id <= kClusterNctarank);
}

/// The load must be unable to fault, since a fault has to name a thread that made the access.
bool loads_kernel_parameter(const ir::Instruction& load) {
  const ir::Operand& result = load.operands.front();
  const Value& address = load.operand("a")->values.front();
  const uint64_t size = result.values.size() * isa::bytes_of(load.mnemonic->type());
  return address.variable != nullptr && address.variable->role == ir::Variable::Role::kKernelInput &&
         address.reg == nullptr && load.mnemonic->space() == ir::Space::kParam &&
         address.bits < address.variable->size && size <= address.variable->size - address.bits &&
         (address.bits | address.variable->alignment) % size == 0;
}

bool is_a_pure_function(const ir::Instruction& instruction) {
  return !instruction.guard &&
         (instruction.effects().is_pure() || (instruction.is(Opcode::kLd) && loads_kernel_parameter(instruction)));
}

bool has_one_address(const ir::Variable& variable) {
  return variable.role == ir::Variable::Role::kKernelInput || variable.space == ir::Space::kGlobal ||
         variable.space == ir::Space::kShared || variable.space == ir::Space::kConst;
}

std::vector<uint32_t> count_writes(const ir::Function& function, const ir::Liveness& liveness) {
  std::vector<uint32_t> writes(function.registers.size());
  for (const ir::Instruction& instruction : function.body) {
    ir::for_each_value(instruction, [&](const Value& value, bool is_written) {
      if (is_written && value.reg != nullptr && !value.reg->module_scope) ++writes[value.reg->index];
    });
  }
  // The call writes these.
  for (const uint32_t reg : liveness.live_in.front()) ++writes[reg];
  for (const auto* parameters : {&function.signature.inputs, &function.signature.results}) {
    for (const ir::Parameter& parameter : *parameters) {
      for (const ir::Register* reg : parameter.registers) ++writes[reg->index];
    }
  }
  return writes;
}

}  // namespace

Uniformity::Uniformity(const ir::Function& function, const ir::ControlFlow& flow, const ir::Liveness& liveness)
    : Uniformity(function) {
  const std::vector<uint32_t> writes = count_writes(function, liveness);
  const auto allows = [&](const Value& value, bool is_written) {
    if (value.reg != nullptr &&
        (value.reg->module_scope || !(is_written ? writes[value.reg->index] == 1 : registers[value.reg->index])))
      return false;
    if (value.special != nullptr) return is_of_the_block(value.special->id);
    return value.variable == nullptr || has_one_address(*value.variable);
  };
  // In this order, a register's one write comes before its uses.
  for (const uint32_t block : ir::reconvergent_order(flow)) {
    for (uint32_t i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
      bool is_uniform = true;
      ir::for_each_value(function.body[i],
                         [&](const Value& value, bool is_written) { is_uniform &= allows(value, is_written); });
      if (!is_uniform || !is_a_pure_function(function.body[i])) continue;
      instructions[i] = true;
      ir::for_each_value(function.body[i], [&](const Value& value, bool is_written) {
        if (is_written && value.reg != nullptr) registers[value.reg->index] = true;
      });
    }
  }
}

}  // namespace ptxrun::ops
