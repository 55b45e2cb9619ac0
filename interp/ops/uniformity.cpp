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

/// It also runs for threads that never come to it, so it must be unable to fault or to note a departure.
bool can_be_hoisted(const ir::Instruction& instruction) {
  using enum Opcode;
  if (!is_a_pure_function(instruction)) return false;
  return instruction.is(kLd) ||
         (std::ranges::none_of(instruction.mnemonic->types(), isa::is_float) && !instruction.has(Modifier::kSat) &&
          instruction.is(kMov, kAdd, kSub, kMul, kMad, kNeg, kMin, kMax, kAnd, kOr, kXor, kNot, kShl, kShr, kSetp,
                         kSelp, kCvt, kCvta, kCvtaTo));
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
  if (function.is_kernel) find_invariants(function, flow, writes);
}

void Uniformity::find_invariants(const ir::Function& function, const ir::ControlFlow& flow,
                                 const std::vector<uint32_t>& writes) {
  // Each keeps a slot of its own, and too many of those would leave the cache.
  constexpr uint32_t kMostPerThread = 128;
  uint32_t per_thread = 0;
  const auto allows = [&](const Value& value, bool is_written) {
    using enum isa::Special;
    if (value.reg != nullptr && (value.reg->module_scope ||
                                 !(is_written ? writes[value.reg->index] == 1 : invariant_registers[value.reg->index])))
      return false;
    if (value.special != nullptr)
      return value.special->id == kTid || value.special->id == kLaneid || value.special->id == kNtid ||
             value.special->id == kNctaid;
    return !value.is_f32_literal && (value.variable == nullptr || has_one_address(*value.variable));
  };
  for (const uint32_t block : ir::reconvergent_order(flow)) {
    for (uint32_t i = flow.blocks[block].begin; i < flow.blocks[block].end; ++i) {
      bool is_invariant = instructions[i] || per_thread < kMostPerThread;
      ir::for_each_value(function.body[i],
                         [&](const Value& value, bool is_written) { is_invariant &= allows(value, is_written); });
      if (!is_invariant || !can_be_hoisted(function.body[i])) continue;
      invariant_instructions[i] = true;
      per_thread += instructions[i] ? 0 : 1;
      ir::for_each_value(function.body[i], [&](const Value& value, bool is_written) {
        if (is_written && value.reg != nullptr) invariant_registers[value.reg->index] = true;
      });
    }
  }
}

}  // namespace ptxrun::ops
