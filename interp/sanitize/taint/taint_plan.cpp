#include "interp/sanitize/taint/taint_plan.h"

#include <set>

#include "interp/machine/image.h"
#include "interp/observe/touches.h"
#include "interp/ops/matrix_rows.h"
#include "interp/ops/scalar_parameters.h"
#include "interp/sanitize/taint/register_taints.h"
#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

using Action = TaintPlan::Action;
using OperandKind = isa::OperandForm::Kind;

/// A texture lookup counts, since any coordinates are valid. The state of an mbarrier and a handle must be defined.
bool only_computes(const ir::Instruction& instruction) {
  if (const ir::Operand* const texture = instruction.operand("texture")) return texture->values.size() > 1;
  const Family family = instruction.mnemonic->family();
  return instruction.effects().is_pure(Effect::kCarryIn, Effect::kCarryOut) && family != Family::kMbarrier &&
         family != Family::kTexture;
}

/// These are what compilers pack and copy structures with.
bool only_moves_bits(const isa::Mnemonic& mnemonic) {
  using enum Opcode;
  return mnemonic.is(kMov, kSelp, kPrmt, kBfi, kBfe, kShl, kShr, kAnd, kOr) ||
         (mnemonic.is(Opcode::kCvt) && std::ranges::all_of(mnemonic.types(), isa::is_integer));
}

Action action_of(const ir::Instruction& instruction) {
  using enum Effect;
  const Family family = instruction.mnemonic->family();
  if (instruction.has(kUnknown)) return Action::kOther;
  if (instruction.is_call()) return Action::kCall;
  if (instruction.is(Opcode::kTcgen05Ld, Opcode::kTcgen05LdRed, Opcode::kTcgen05St)) return Action::kMoveCells;
  if (instruction.has(kTensorQueue) && !instruction.has(kMbarrier)) return Action::kTensorCore;
  if (only_computes(instruction)) return Action::kCompute;
  if (observe::is_data_access(instruction))
    return instruction.has(kAtomic) ? Action::kAtomic : instruction.has(kStore) ? Action::kStore : Action::kLoad;
  if (instruction.has(kMma)) return Action::kMma;
  if (family == Family::kMatrix) return Action::kMoveRows;
  if (family == Family::kWmma) return Action::kMoveFragment;
  if (family == Family::kWarp) return Action::kCollective;
  if (instruction.has(kAsync) && instruction.operand("b") != nullptr) return Action::kSend;
  if (instruction.has(kBarrier) && instruction.has(Modifier::kRed)) return Action::kReduceAtBarrier;
  if (instruction.is(Opcode::kAlloca)) return Action::kAllocate;
  return instruction.is(Opcode::kDiscard) ? Action::kDiscard : Action::kOther;
}

/// How a source operand is used; empty for data, whose taint is only passed on.
std::string_view use_of(const ir::Instruction& instruction, Action action, const ir::Operand& operand) {
  const std::string& name = operand.form->name;
  if (action == Action::kCompute) return {};
  if (action == Action::kCall)
    return &operand == &instruction.operands[instruction.callee_index()] ? "an indirect call" : "";
  if (operand.form->kind == OperandKind::kAddress || name == "stride") return "an address";
  if (name == "index") return "a branch";
  if (name == "members") return "a member mask";
  if (name == "id" || name == "threads") return "a barrier";
  const bool multiplies = action == Action::kMma || action == Action::kTensorCore;
  if (multiplies && operand.type == isa::Type::kB64) return "a matrix descriptor";
  if (instruction.mnemonic->family() == Family::kTexture) return "a surface";
  return action != Action::kOther && is_one_of(name, {"a", "b", "c", "scale_a", "scale_b"}) ? "" : "an operand";
}

/// ldmatrix and stmatrix take the address of each row from one lane, and sparse metadata comes from some lanes only.
Lanes lanes_giving(const ir::Instruction& instruction, Action action, const ir::Operand& operand) {
  if (action == Action::kMoveRows)
    return static_cast<Lanes>(low_bits(ops::RowLayout(*instruction.mnemonic).addresses()));
  if (action != Action::kMma || operand.form->name != "metadata") return kAllLanes;
  constexpr Lanes kFirstOfEachQuad = 0x1111'1111;
  const ir::Operand& selector = *instruction.operand("selector");
  const auto per_quad = 4 / static_cast<uint32_t>(selector.form->range->most + 1);
  return kFirstOfEachQuad * static_cast<uint32_t>(low_bits(per_quad)) << (selector.values.front().bits * per_quad);
}

void add_operand(TaintPlan& plan, const ir::Instruction& instruction, const ir::Operand& operand) {
  if (operand.is_destination()) {
    for (const ir::Value& value : operand.values) plan.results.push_back(value.reg);
    if (operand.predicate) plan.results.push_back(operand.predicate->reg);
    return;
  }
  // These affect only the caches, and how long a wait may sleep. libcu++ leaves the latter unset in try_wait_for.
  if (is_one_of(operand.form->name, {"policy", "time"})) return;
  const bool is_address = operand.form->kind == OperandKind::kAddress;
  if (is_address && operand.present()) {
    const ir::Variable* variable = operand.values.front().variable;
    const bool is_read_only = variable != nullptr && variable->role == ir::Variable::Role::kKernelInput;
    plan.space = is_read_only ? isa::Space::kConst : operand.space;
  }
  const std::string_view use = use_of(instruction, plan.action, operand);
  for (const ir::Value& value : operand.values) {
    const TaintPlan::Input input{&value, is_address ? kEveryBit : every_bit_of(isa::bits_of(operand.type))};
    if (use.empty()) {
      plan.inputs.push_back(input);
    } else if (value.reg != nullptr) {
      plan.uses.push_back({input, use, lanes_giving(instruction, plan.action, operand)});
    }
  }
}

void add_carry_flag(TaintPlan& plan, const isa::Mnemonic& mnemonic) {
  static const ir::Value kCarry{.kind = ir::Value::Kind::kSpecial, .reg = &kCarryFlag};
  if (mnemonic.has(Effect::kCarryIn)) plan.inputs.push_back({&kCarry, 1});
  if (mnemonic.has(Effect::kCarryOut)) plan.results.push_back(&kCarryFlag);
  if (mnemonic.has(Effect::kCarryIn, Effect::kCarryOut)) plan.registers.push_back(&kCarryFlag);
}

/// Whether the instruction writes the whole of a call's parameter.
bool fills(const ir::Instruction& instruction, const ir::Variable& variable) {
  if (instruction.guard || !observe::is_data_store(instruction)) return false;
  const ir::Operand& stored = *instruction.operand("b");
  return stored.values.size() * isa::bytes_of(stored.type) == variable.size;
}

}  // namespace

TaintPlans::TaintPlans(const machine::Kernel& kernel)
    : program_(kernel.image->program()), plans_(kernel.sites.size()), functions_(kernel.functions.size()) {
  for (const machine::Code& code : kernel.functions) {
    if (code.system_call) continue;
    std::set<uint32_t> offsets;
    for (const machine::Slot& slot : code.maybe_uninitialized) offsets.insert(slot.offset);
    for (const ir::Register& reg : code.function->registers) {
      if (offsets.contains(code.register_slots[reg.index].offset)) functions_[code.number].unset.push_back(&reg);
    }
    find_scalar_parameters(code);
    find_new_parameters(code, kernel.profile.limits.max_stack_bytes);
    for (const ir::Instruction& instruction : code.function->body) {
      uses_carry_flag |= instruction.mnemonic->has(Effect::kCarryIn, Effect::kCarryOut);
      stores_to_surfaces |= instruction.mnemonic->family() == Family::kTexture && instruction.has(Effect::kStore);
    }
  }
}

void TaintPlans::find_scalar_parameters(const machine::Code& code) {
  FunctionPlan& plan = functions_[code.number];
  const ir::Function& function = *code.function;
  plan.register_count = function.registers.size();
  if (code.frame_offsets.empty()) return;
  const auto scalars = ops::scalar_parameters(function, ir::build_control_flow(function));
  for (const ir::Variable& variable : function.variables) {
    if (!scalars.contains(&variable)) {
      plan.has_stack_variables |= code.frame_offsets.contains(&variable);
      continue;
    }
    ScalarParameter& scalar = scalars_[&variable];
    scalar.reg = {variable.name, variable.size == sizeof(uint32_t) ? isa::Type::kB32 : isa::Type::kB64, false,
                  static_cast<uint32_t>(plan.register_count++)};
    scalar.value = {.kind = ir::Value::Kind::kSpecial, .reg = &scalar.reg};
  }
}

const ir::Register* TaintPlans::register_for(const ir::Variable* variable) const {
  const auto found = scalars_.find(variable);
  return found != scalars_.end() ? &found->second.reg : nullptr;
}

// Parameters share space only if each lives within one basic block, so the first mention is also the first to run.
void TaintPlans::find_new_parameters(const machine::Code& code, uint32_t max_stack_bytes) {
  std::map<uint64_t, uint32_t> owners_by_byte;
  const auto is_parameter = [](const ir::Variable* variable) {
    return variable != nullptr && variable->space == isa::Space::kParam &&
           variable->role == ir::Variable::Role::kOrdinary;
  };
  const auto bytes_of = [&](const ir::Variable* variable) {
    const uint64_t first = code.frame_offsets.at(variable);
    return std::pair(first, first + std::min<uint64_t>(variable->size, max_stack_bytes));
  };
  for (const auto& [variable, offset] : code.frame_offsets) {
    if (!is_parameter(variable)) continue;
    for (auto [byte, end] = bytes_of(variable); byte < end; ++byte) ++owners_by_byte[byte];
  }
  std::set<const ir::Variable*> seen;
  for (const ir::Instruction& instruction : code.function->body) {
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (!is_parameter(value.variable) || scalars_.contains(value.variable) || !seen.insert(value.variable).second)
        return;
      if (is_written || fills(instruction, *value.variable)) return;
      const auto [first, end] = bytes_of(value.variable);
      if (std::any_of(owners_by_byte.lower_bound(first), owners_by_byte.lower_bound(end),
                      [](const auto& entry) { return entry.second > 1; }))
        new_parameters_[&instruction].push_back(value.variable);
    });
  }
}

/// A load or a store of a scalar parameter is a move between registers. False for any other instruction.
bool TaintPlans::plan_scalar_access(TaintPlan& plan, const ir::Instruction& instruction) const {
  if (!instruction.is(Opcode::kLd, Opcode::kSt)) return false;
  const auto found = scalars_.find(instruction.operand("a")->values.front().variable);
  if (found == scalars_.end()) return false;
  const ScalarParameter& scalar = found->second;
  const isa::Type type = instruction.mnemonic->type();
  const bool loads = instruction.is(Opcode::kLd);
  plan.action = Action::kCompute;
  plan.registers.push_back(&scalar.reg);
  plan.inputs = {{loads ? &scalar.value : &instruction.operand("b")->values.front(), every_bit_of(isa::bits_of(type))}};
  plan.results = {loads ? instruction.operand("d")->values.front().reg : &scalar.reg};
  if (instruction.guard) plan.guard = {&*instruction.guard, 1};
  plan.rule = [type](std::span<const Bits> in, size_t) { return undefined_in_extension(in[0].undefined, type); };
  plan.only_moves_bits = true;
  return true;
}

void TaintPlans::plan_call(TaintPlan& plan, const ir::Instruction& call) const {
  for (const ir::Operand& operand : call.operands) {
    const ir::Variable* const variable = operand.present() ? operand.values.front().variable : nullptr;
    plan.passes_memory |= variable != nullptr && !scalars_.contains(variable);
  }
  const ir::Function* const callee = call.operands[call.callee_index()].values.front().function;
  plan.runs_without_taint |= callee == nullptr || !program_.definition(*callee).is_defined;
}

const TaintPlan& TaintPlans::add(const Site& site) {
  return *(plans_[site.number] = std::make_unique<TaintPlan>(make(*site.instruction)));
}

TaintPlan TaintPlans::make(const ir::Instruction& instruction) const {
  TaintPlan plan;
  plan.action = action_of(instruction);
  ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
    if (value.reg != nullptr) plan.registers.push_back(value.reg);
  });
  if (plan_scalar_access(plan, instruction)) return plan;
  if (instruction.guard && plan.action == Action::kCompute) {
    plan.guard = {&*instruction.guard, 1};
  } else if (instruction.guard) {
    const bool branches = instruction.mnemonic->family() == Family::kControl;
    plan.uses.push_back({{&*instruction.guard, 1}, branches ? "a branch" : "a guard"});
  }
  for (const ir::Operand& operand : instruction.operands) add_operand(plan, instruction, operand);
  if (plan.action == Action::kCompute) {
    add_carry_flag(plan, *instruction.mnemonic);
    plan.rule = taint_rule_of(instruction);
    plan.only_moves_bits = only_moves_bits(*instruction.mnemonic);
    plan.tests_equality =
        instruction.mnemonic->family() == Family::kCompare && instruction.mnemonic->has(Modifier::kEq, Modifier::kNe);
  }
  if (const auto found = new_parameters_.find(&instruction); found != new_parameters_.end())
    plan.new_parameters = found->second;
  plan.runs_without_taint = !plan.new_parameters.empty() || plan.action == Action::kMma ||
                            plan.action == Action::kAllocate || plan.action == Action::kDiscard;
  if (plan.action == Action::kCall) plan_call(plan, instruction);
  return plan;
}

}  // namespace ptxrun::sanitize
