#include "fuzz/mutate/pinning.h"

#include <fmt/format.h>

#include "fuzz/generate/numbers.h"
#include "fuzz/mutate/statements.h"
#include "interp/compiler/constant_folding.h"
#include "interp/compiler/contraction.h"

namespace ptxrun::mutate {
namespace {

using TermsOfRegisters = std::map<const ir::Register*, Term>;

/// The reader renames a register that hides another, so the names come from the statement.
void note_terms(const Statement& statement, const ir::Instruction& instruction, TermsOfRegisters& terms) {
  auto written = statement.operands.begin();
  for (const ir::Operand& operand : instruction.operands) {
    if (!operand.present()) continue;
    const Term& term = written++->terms[0];
    if (operand.values.size() == 1 && operand.values[0].kind == ir::Value::Kind::kRegister && operand.selector.empty())
      terms[operand.values[0].reg] = {.name = term.name, .suffix = term.suffix};
  }
}

void write_out_contraction(reduce::EditableProgram& program, Function& function, const ir::Function& checked,
                           const isa::Profile& gpu) {
  const std::unique_ptr<compiler::RewrittenFunction> rewritten = compiler::contract(checked, gpu);
  if (rewritten == nullptr) return;
  TermsOfRegisters terms;
  auto next_checked = checked.body.begin();
  for (const Statement& statement : function.body) {
    if (statement.is_instruction()) note_terms(statement, *next_checked++, terms);
  }
  const auto term_of = [&](const ir::Value& value, Type type) {
    if (value.kind == ir::Value::Kind::kConstant) return Term{.constant = fuzz::literal(type, value.bits)};
    if (!terms.contains(value.reg)) terms[value.reg] = program.add_register(function, reduce::untyped(value.reg->type));
    return terms.at(value.reg);
  };

  Code body;
  size_t next = 0;
  next_checked = checked.body.begin();
  for (const Statement& statement : function.body) {
    const ir::Instruction* origin = statement.is_instruction() ? &*next_checked++ : nullptr;
    if (origin == nullptr) body.push_back(statement);
    for (; next < rewritten->origins.size() && rewritten->origins[next] == origin; ++next) {
      const ir::Instruction& instruction = rewritten->function.body[next];
      if (instruction.mnemonic == origin->mnemonic) {
        body.push_back(statement);
        continue;
      }
      std::vector<Operand> operands;
      for (const ir::Operand& operand : instruction.operands) {
        if (operand.present()) operands.push_back(reduce::scalar(term_of(operand.values[0], operand.type)));
      }
      body.push_back(program.make(instruction.mnemonic->text(), std::move(operands)));
      if (instruction.guard) body.back().guard = statement.guard;
    }
  }
  function.body = std::move(body);
}

}  // namespace

void pin_roundings(reduce::EditableProgram& program, const ir::Program& checked, const isa::Profile& gpu) {
  for (size_t i = 0; gpu.compiler.contracts && i < program.modules.size(); ++i) {
    for (reduce::Module::Item& item : program.modules[i].items) {
      auto* function = std::get_if<Function>(&item);
      if (function == nullptr || !function->is_defined) continue;
      write_out_contraction(program, *function,
                            *std::ranges::find(checked.modules()[i]->functions, function->name, &ir::Function::name),
                            gpu);
    }
  }
  for (Statement* statement : program.statements()) {
    if (statement->is(Opcode::kMul, Opcode::kAdd, Opcode::kSub) && statement->mnemonic->family() == Family::kFloat &&
        compiler::leaves_rounding_open(*statement->mnemonic))
      statement->set_mnemonic(std::string(statement->spelling).insert(statement->spelling.find('.'), ".rn"));
  }
}

}  // namespace ptxrun::mutate
