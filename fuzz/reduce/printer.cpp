// Prints an editable program as PTX. Reading that text and printing it again gives the same text.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/reduce/editable_program.h"

namespace ptxrun::reduce {
namespace {

using Kind = Statement::Kind;

std::string spell(const Term& term) {
  if (term.is_constant()) return term.constant;
  std::string text = term.sign != 0 ? term.sign + term.name : term.name;
  if (!term.suffix.empty()) text += "." + term.suffix;
  if (!term.subscripted) return term.constant.empty() ? text : text + "+" + term.constant;
  return fmt::format("{}[{}]", text, spell(Term{term.index, term.constant}));
}

std::string spell(const Declaration& declaration) {
  std::string text = declaration.before + declaration.name + declaration.after;
  if (declaration.kind != Declaration::Kind::kVariable) text += fmt::to_string(fmt::join(declaration.mentions, ", "));
  return text;
}

std::string spell(const Operand& operand);

template <class Parts>
std::string spell_list(const Parts& parts) {
  std::string text;
  for (const auto& part : parts) text += (text.empty() ? "" : ", ") + spell(part);
  return text;
}

std::string spell(const Operand& operand) {
  std::string text = spell_list(operand.terms);
  const std::string extra = spell_list(operand.extra);
  if (operand.shape == Operand::Shape::kAddress)
    return fmt::format("[{}{}]{}", text, extra.empty() ? "" : ", {" + extra + "}", operand.suffix);
  if (operand.shape == Operand::Shape::kVector) text = "{" + text + "}";
  return extra.empty() ? text : text + "|" + extra;
}

std::string spell_call(const Statement& call) {
  const std::span operands(call.operands);
  const size_t callee = call.callee_index();
  std::string text = callee > 0 ? fmt::format("({}), ", spell_list(operands.first(callee))) : "";
  text += call.callee();
  if (callee + 1 < operands.size()) text += fmt::format(", ({})", spell_list(operands.subspan(callee + 1)));
  return call.call_targets.empty() ? text : text + ", " + call.call_targets;
}

/// Writes a line for each type, with the registers in order of appearance.
std::string declare_registers(const Function& function) {
  std::map<std::pair<uint32_t, Type>, std::vector<std::string_view>> by_type;
  std::set<std::string_view> seen;
  for (const Statement& statement : function.body) {
    for_each_name(statement, [&](const std::string& name) {
      const Register* reg = function.register_named(name);
      if (reg != nullptr && seen.insert(name).second && function.parameter_named(name) == nullptr)
        by_type[{reg->components, reg->type}].push_back(name);
    });
  }
  std::string text;
  for (const auto& [type, names] : by_type) {
    const std::string vector = type.first > 1 ? fmt::format(".v{} ", type.first) : "";
    text += fmt::format("  .reg {}.{} {};\n", vector, isa::name_of(type.second), fmt::join(names, ", "));
  }
  return text;
}

std::string spell(const Function& function) {
  std::string text = function.linkage.empty() ? "" : function.linkage + " ";
  text += function.is_kernel ? ".entry " : ".func ";
  if (!function.results.empty()) text += fmt::format("({}) ", spell_list(function.results));
  text += fmt::format("{}({})", function.name, spell_list(function.inputs));
  for (const std::string& directive : function.directives) text += " " + directive;
  if (!function.is_defined) return text + ";\n";

  text += "\n{\n" + declare_registers(function);
  size_t indent = 2;
  for (const Statement& statement : function.body) {
    if (statement.kind == Kind::kClose) indent -= 2;
    text.append(statement.kind == Kind::kLabel ? indent - 2 : indent, ' ');
    switch (statement.kind) {
      case Kind::kInstruction: text += to_string(statement) + ";\n"; break;
      case Kind::kLabel: text += statement.declaration.name + ":\n"; break;
      case Kind::kDeclaration: text += spell(statement.declaration) + ";\n"; break;
      case Kind::kOpen: text += "{\n"; break;
      case Kind::kClose: text += "}\n"; break;
    }
    if (statement.kind == Kind::kOpen) indent += 2;
  }
  return text + "}\n";
}

}  // namespace

std::string to_string(const Statement& instruction) {
  std::string text = instruction.guard ? fmt::format("@{} ", spell(*instruction.guard)) : "";
  text += instruction.spelling;
  if (instruction.operands.empty()) return text;
  return text + " " + (instruction.has(Effect::kCall) ? spell_call(instruction) : spell_list(instruction.operands));
}

Launch print(const EditableProgram& program) {
  Launch launch = program.launch;
  for (const Module& module : program.modules) {
    std::string text = module.header;
    bool follows_declaration = false;
    for (const Module::Item& item : module.items) {
      const auto* declaration = std::get_if<Declaration>(&item);
      if (declaration == nullptr || !follows_declaration) text += "\n";
      text += declaration != nullptr ? spell(*declaration) + ";\n" : spell(std::get<Function>(item));
      follows_declaration = declaration != nullptr;
    }
    launch.files.push_back({module.name, std::move(text)});
  }
  return launch;
}

}  // namespace ptxrun::reduce
