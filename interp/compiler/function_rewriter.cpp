#include "interp/compiler/function_rewriter.h"

#include <unordered_map>

#include "support/text.h"

namespace ptxrun::compiler {
namespace {

/// A frame finds its variables in its function's list, so those must be the copy's own. Shared variables and a kernel's
/// inputs have one address in the whole kernel, and stay the source's.
void use_own_frame_variables(Function& copy, const Function& source) {
  std::unordered_map<const Variable*, const Variable*> copies;
  for (size_t i = 0; i < source.variables.size(); ++i) {
    const Variable& variable = source.variables[i];
    if (variable.space == Space::kLocal ||
        (variable.space == Space::kParam && variable.role != Variable::Role::kKernelInput))
      copies[&variable] = &copy.variables[i];
  }
  const auto redirect = [&](const Variable*& variable) {
    if (const auto found = copies.find(variable); found != copies.end()) variable = found->second;
  };
  for (Parameter& parameter : copy.signature.results) redirect(parameter.variable);
  for (Parameter& parameter : copy.signature.inputs) redirect(parameter.variable);
  for (Instruction& instruction : copy.body) {
    for (Operand& operand : instruction.operands) {
      for (Value& value : operand.values) redirect(value.variable);
    }
  }
}

}  // namespace

FunctionRewriter::FunctionRewriter(const Function& source)
    : source_(source), result_(std::make_unique<RewrittenFunction>()) {
  result_->function = source;
  result_->function.body.clear();
}

Value FunctionRewriter::add_register(Type type) {
  std::deque<Register>& registers = result_->function.registers;
  registers.push_back({"", type, false, static_cast<uint32_t>(registers.size())});
  return {.kind = Value::Kind::kRegister, .reg = &registers.back()};
}

void FunctionRewriter::begin_instruction(uint32_t index) {
  origin_ = &source_.body[index];
  positions_.resize(index + 1, static_cast<uint32_t>(result_->function.body.size()));
}

void FunctionRewriter::add(Instruction instruction) {
  result_->function.body.push_back(std::move(instruction));
  result_->origins.push_back(origin_);
}

void FunctionRewriter::add(const std::string& mnemonic, const std::vector<Value>& values, std::optional<Value> guard) {
  Instruction instruction{origin_->text, &mnemonic_named(mnemonic), guard, {}, origin_->source_line};
  for (const isa::OperandForm& form : instruction.mnemonic->form().operands) {
    const size_t index = instruction.operands.size();
    Operand& operand = instruction.operands.emplace_back();
    operand.form = &form;
    operand.type = instruction.mnemonic->type_of(form);
    if (index < values.size()) operand.values = {values[index]};
  }
  add(std::move(instruction));
}

Value FunctionRewriter::compute(const std::string& mnemonic, std::vector<Value> inputs) {
  const isa::Mnemonic& read = mnemonic_named(mnemonic);
  const Value result = add_register(read.type_of(read.form().operands.front()));
  inputs.insert(inputs.begin(), result);
  add(mnemonic, inputs);
  return result;
}

const isa::Mnemonic& FunctionRewriter::mnemonic_named(const std::string& text) {
  const auto found = result_->mnemonics.find(text);
  if (found != result_->mnemonics.end()) return found->second;
  return result_->mnemonics.emplace(text, isa::match(split(text, '.')).at(0)).first->second;
}

std::unique_ptr<RewrittenFunction> FunctionRewriter::finish() && {
  Function& function = result_->function;
  positions_.resize(source_.body.size() + 1, static_cast<uint32_t>(function.body.size()));
  for (Label& label : function.labels) label.position = positions_[label.position];
  use_own_frame_variables(function, source_);
  return std::move(result_);
}

}  // namespace ptxrun::compiler
