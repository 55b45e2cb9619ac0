#include <fmt/format.h>

#include "fuzz/reduce/edits.h"

namespace ptxrun::reduce {
namespace {

std::string stem_for(const Register& reg) {
  if (reg.components > 1) return "v";
  switch (isa::bits_of(reg.type)) {
    case 1: return "p";
    case 8: return "b";
    case 16: return "h";
    case 32: return "r";
    case 64: return "d";
    default: return "q";
  }
}

Names names_that_stay(const EditableProgram& program, const Function& function) {
  Names names;
  for (const Module& module : program.modules) {
    for (const Module::Item& item : module.items) std::visit([&](const auto& each) { names.insert(each.name); }, item);
  }
  for (const Buffer& buffer : program.launch.buffers) names.insert(buffer.name);
  for (const auto* list : {&function.results, &function.inputs}) {
    for (const Declaration& parameter : *list) names.insert(parameter.name);
  }
  for (const Statement& statement : function.body) {
    if (statement.kind == Statement::Kind::kDeclaration) names.insert(statement.declaration.name);
  }
  std::erase_if(names, [&](const std::string& name) { return function.register_named(name) != nullptr; });
  return names;
}

}  // namespace

void rename_plainly(EditableProgram& program) {
  for (Function* function : program.functions()) {
    if (!function->is_defined) continue;
    const Names used = names_used_in(*function);
    std::erase_if(function->registers, [&](const auto& reg) {
      return !used.contains(reg.first) && function->parameter_named(reg.first) == nullptr;
    });
    const Names taken = names_that_stay(program, *function);
    std::map<std::string, size_t> counts;
    Renaming renaming;
    const auto number = [&](const std::string& name, const std::string& stem) {
      std::string& new_name = renaming[name];
      while (new_name.empty() || taken.contains(new_name)) new_name = fmt::format("{}{}", stem, counts[stem]++);
      return new_name;
    };
    const auto add_register = [&](const std::string& name) {
      if (const Register* reg = function->register_named(name)) number(name, stem_for(*reg));
    };
    for (const auto* list : {&function->results, &function->inputs}) {
      for (const Declaration& parameter : *list) add_register(parameter.name);
    }
    for (const Statement& statement : function->body) {
      for_each_name(statement, add_register);
      if (statement.kind == Statement::Kind::kLabel) number(statement.declaration.name, "L");
    }
    for (Buffer& buffer : program.launch.buffers) {
      if (program.written->contains(buffer.name) || function->parameter_named(buffer.name) == nullptr) continue;
      buffer.name = number(buffer.name, buffer.name.starts_with("in") ? "in" : "out");
    }
    rename(*function, renaming);
  }
}

}  // namespace ptxrun::reduce
