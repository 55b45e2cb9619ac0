#include "interp/ir/call_checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/ir/typing.h"

namespace ptxrun::ir {
namespace {

using isa::OperandForm;
using Kind = Value::Kind;

/// The operands of the table's row for `call`.
enum class CallOperand : uint8_t { kResult, kCallee, kInput };

const isa::Form& call_form() { return isa::forms_of(name_of(Opcode::kCall)).front(); }
const OperandForm* form_of(CallOperand kind) { return &call_form().operands[static_cast<size_t>(kind)]; }

std::string describe(const Parameter& formal) {
  const std::string_view type = isa::name_of(formal.type);
  if (formal.is_array) return fmt::format("a .param array of {} bytes aligned to {}", formal.size, formal.alignment);
  return formal.components > 1 ? fmt::format(".v{} .{}", formal.components, type) : fmt::format(".{}", type);
}

bool variable_fits(const Variable& actual, const Parameter& formal) {
  if (actual.is_array != formal.is_array || !register_fits(actual.type, formal.type, false)) return false;
  if (formal.size == 0) return true;
  return actual.size == formal.size && (!formal.is_array || actual.alignment == formal.alignment);
}

std::vector<Value> named_argument(const Context& context, const syntax::Scalar& written, const Parameter& formal) {
  const Symbol* symbol = context.scopes.find(written.name);
  if (symbol == nullptr) throw context.scopes.undeclared(written.name);
  const Variable* variable = symbol->variable;
  const auto& registers = symbol->registers;
  if (registers.empty() &&
      (variable == nullptr || variable->space != Space::kParam || variable->role != Variable::Role::kOrdinary)) {
    throw SourceError{written.text, "an argument must be a register, a constant, or a .param declared for the call"};
  }
  const bool fits = variable != nullptr ? variable_fits(*variable, formal)
                                        : !formal.is_array && registers.size() == formal.components &&
                                              register_fits(registers.front()->type, formal.type, false);
  if (!fits) {
    throw SourceError{written.text, fmt::format("'{}' does not match parameter '{}', which is {}", written.name,
                                                formal.name, describe(formal))};
  }
  if (variable != nullptr) return {{.kind = Kind::kVariable, .variable = variable}};
  std::vector<Value> values;
  values.reserve(registers.size());
  for (const Register* reg : registers) values.push_back({.kind = Kind::kRegister, .reg = reg});
  return values;
}

Operand argument(const Context& context, const syntax::Scalar& written, const Parameter& formal, CallOperand kind) {
  Operand operand;
  operand.form = form_of(kind);
  operand.type = formal.type;
  if (!written.name.empty() && written.text != written.name) {
    throw SourceError{written.text, "an argument must be a plain name or a constant", "copy it to a register first"};
  }
  if (written.is_sink() && operand.is_destination()) {
    operand.values.emplace_back();
  } else if (!written.name.empty()) {
    operand.values = named_argument(context, written, formal);
  } else if (operand.is_destination() || formal.is_array || formal.components > 1) {
    throw SourceError{written.text, "a constant is not allowed here"};
  } else if (const auto bits = operand_bits(written.constant.value(), formal.type)) {
    operand.values.push_back({.kind = Kind::kConstant, .bits = *bits});
  } else {
    throw constant_mismatch(written.text, written.constant.value(), formal.type);
  }
  return operand;
}

Operand callee(const Context& context, const syntax::Call& call) {
  const Symbol* symbol = context.scopes.find(call.callee);
  if (symbol == nullptr) {
    throw SourceError{
        call.callee, fmt::format("'{}' is not declared", call.callee),
        hint_for_missing_function(call.callee, "a function's body or prototype must come before its first call")};
  }
  Operand operand;
  operand.form = form_of(CallOperand::kCallee);
  operand.type = Type::kU64;
  if (symbol->function != nullptr && call.targets.empty()) {
    if (symbol->function->is_kernel) throw SourceError{call.callee, "a kernel cannot be called"};
    operand.values.push_back({.kind = Kind::kFunction, .function = symbol->function});
  } else if (symbol->registers.size() == 1 && !call.targets.empty()) {
    context.require("2.1/20", call.callee, "an indirect call");
    const Register* pointer = symbol->registers.front();
    if (!register_fits(pointer->type, Type::kU32, true) || isa::bits_of(pointer->type) > 64)
      throw register_mismatch(call.callee, pointer->type, Type::kU64);
    operand.values.push_back({.kind = Kind::kRegister, .reg = pointer});
  } else {
    throw SourceError{call.callee,
                      "call takes a function, or a register and then a .callprototype or .calltargets label"};
  }
  return operand;
}

}  // namespace

std::string hint_for_missing_function(std::string_view name, std::string usual) {
  if (!name.starts_with("_optix_") && !name.starts_with("_rt_")) return usual;
  return "this is an OptiX program: only OptiX provides its _optix_* and _rt_* calls, so ptxrun cannot run it";
}

const isa::Mnemonic& call_mnemonic(const syntax::Call& call) {
  static const std::vector<isa::Mnemonic> kPlainAndUniform = isa::spellings_of(call_form());
  if (!isa::Mnemonic::match(call_form(), call.words)) throw SourceError{call.words.back(), "call takes only .uni"};
  return kPlainAndUniform.at(call.words.size() - 1);
}

std::vector<Operand> check_call(const Context& context, const syntax::Call& call, const Signature* indirect) {
  const Operand target = callee(context, call);
  const Signature& signature = indirect != nullptr ? *indirect : target.values.front().function->signature;
  const size_t inputs = signature.inputs.size();
  const bool omits_unsized = inputs == call.inputs.size() + 1 && signature.inputs.back().size == 0;
  if (call.results.size() != signature.results.size() || (call.inputs.size() != inputs && !omits_unsized)) {
    throw SourceError{
        call.callee, fmt::format("'{}' takes {} arguments and returns {}; this call has {} and {}", call.callee, inputs,
                                 signature.results.size(), call.inputs.size(), call.results.size())};
  }
  std::vector<Operand> operands;
  operands.reserve(call.results.size() + 1 + call.inputs.size());
  for (size_t i = 0; i < call.results.size(); ++i) {
    operands.push_back(argument(context, call.results[i], signature.results[i], CallOperand::kResult));
  }
  operands.push_back(target);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    operands.push_back(argument(context, call.inputs[i], signature.inputs[i], CallOperand::kInput));
  }
  return operands;
}

}  // namespace ptxrun::ir
