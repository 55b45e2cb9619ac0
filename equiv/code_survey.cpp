#include "equiv/code_survey.h"

namespace ptxrun::equiv {
namespace {

bool is_within_block(isa::Special id) {
  using enum isa::Special;
  return id == kTid || id == kNtid || id == kLaneid || id == kWarpid || (id >= kLanemaskEq && id <= kLanemaskGt);
}

bool may_be_unspecified(const ir::Instruction& instruction) {
  if (instruction.is(Opcode::kDiv, Opcode::kRem))
    return isa::is_integer(instruction.mnemonic->type()) && instruction.operands[2].values.front().reg != nullptr;
  if (instruction.is(Opcode::kBfe, Opcode::kBfi)) return isa::bits_of(instruction.mnemonic->type()) == 64;
  return instruction.is(Opcode::kFns, Opcode::kShfl);
}

void add_constants(const ir::Instruction& instruction, std::set<Constant>& constants) {
  const bool tests = instruction.is(Opcode::kSetp, Opcode::kSet, Opcode::kXor, Opcode::kMin, Opcode::kMax);
  for (const ir::Operand& operand : instruction.operands) {
    if (operand.form->kind != isa::OperandForm::Kind::kSource || isa::bits_of(operand.type) < 8 ||
        isa::bits_of(operand.type) > 64)
      continue;
    for (const ir::Value& value : operand.values) {
      if (value.kind == ir::Value::Kind::kConstant) constants.insert({tests, operand.type, value.bits});
    }
  }
}

}  // namespace

std::vector<const ir::Function*> functions_reached_from(const ir::Program& program, const ir::Function& function) {
  std::vector<const ir::Function*> reached = {&function};
  const auto reach = [&](const ir::Function* callee) {
    const ir::Function* const defined = &program.definition(*callee);
    if (std::ranges::count(reached, defined) == 0) reached.push_back(defined);
  };
  // NOLINTNEXTLINE(modernize-loop-convert): calls add to the list.
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const ir::Instruction& instruction : reached[i]->body) {
      if (!instruction.is_call()) continue;
      if (instruction.callee() != nullptr) {
        reach(instruction.callee());
      } else {
        std::ranges::for_each(program.address_taken(), reach);
      }
    }
  }
  return reached;
}

std::vector<Constant> CodeSurvey::all_constants() const {
  constexpr size_t kFew = 12;
  std::vector<Constant> all;
  std::ranges::set_union(constants[0], constants[1], std::back_inserter(all));
  std::vector<Constant> peculiar;
  std::ranges::set_symmetric_difference(constants[0], constants[1], std::back_inserter(peculiar));
  for (const Constant& constant : std::span(peculiar).first(peculiar.size() <= kFew ? peculiar.size() : 0))
    all.push_back({true, constant.type, constant.bits});
  return all;
}

void CodeSurvey::add(size_t side, const ir::Program& program, const ir::Function& function) {
  const std::vector<const ir::Function*> reached = functions_reached_from(program, function);
  const auto leads_back = [&](const ir::Instruction& call, const ir::Function* caller) {
    if (call.callee() == nullptr) return true;
    const ir::Function& callee = program.definition(*call.callee());
    // Every cycle has a call of a function that was reached no later than its caller.
    return std::ranges::find(reached, &callee) <= std::ranges::find(reached, caller) &&
           std::ranges::count(functions_reached_from(program, callee), caller) != 0;
  };
  for (const ir::Function* each : reached) {
    if (!each->is_defined) involves_launch |= ir::system_call_named(each->name) != ir::SystemCall::kAssertFail;
    for (const ir::Instruction& instruction : each->body) {
      add_constants(instruction, constants[side]);
      has_unspecified_results[side] |= may_be_unspecified(instruction);
      may_recurse = may_recurse || (instruction.is_call() && leads_back(instruction, each));
      involves_warpgroup |= instruction.has(Effect::kWarpgroup);
      involves_block |=
          instruction.has(Effect::kCollective, Effect::kWarp, Effect::kWarpgroup, Effect::kBlock, Effect::kCluster);
      ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
        if (value.special != nullptr) (is_within_block(value.special->id) ? involves_block : involves_launch) = true;
        if (value.variable == nullptr) return;
        involves_block |= value.variable->space == isa::Space::kShared;
        if (value.variable->space == isa::Space::kGlobal) globals.insert(value.variable->name);
      });
    }
  }
}

}  // namespace ptxrun::equiv
