#include <fmt/format.h>

#include <algorithm>

#include "fuzz/reduce/edits.h"

namespace ptxrun::reduce {
namespace {

/// Counts for each stem, and passes over the names that stay.
class Numbering {
 public:
  explicit Numbering(Names taken) : taken_(std::move(taken)) {}

  void add(const std::string& name, const std::string& stem) {
    const auto [entry, is_new] = renaming_.try_emplace(name);
    while (is_new && (entry->second.empty() || taken_.contains(entry->second)))
      entry->second = fmt::format("{}{}", stem, counts_[stem]++);
  }
  const Renaming& renaming() const { return renaming_; }

 private:
  Names taken_;
  std::map<std::string, size_t> counts_;
  Renaming renaming_;
};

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

Names names_that_stay(const Draft& draft, const Function& function) {
  Names names;
  for (const Module& module : draft.modules) {
    for (const Module::Item& item : module.items) std::visit([&](const auto& each) { names.insert(each.name); }, item);
  }
  for (const Buffer& buffer : draft.launch.buffers) names.insert(buffer.name);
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

void rename_plainly(Draft& draft) {
  for (Function* function : draft.functions()) {
    if (!function->is_defined) continue;
    const Names used = names_used_in(*function);
    std::erase_if(function->registers, [&](const auto& reg) {
      return !used.contains(reg.first) && function->parameter_named(reg.first) == nullptr;
    });
    Numbering numbering(names_that_stay(draft, *function));
    const auto add_register = [&](const std::string& name) {
      if (const Register* reg = function->register_named(name)) numbering.add(name, stem_for(*reg));
    };
    for (const auto* list : {&function->results, &function->inputs}) {
      for (const Declaration& parameter : *list) add_register(parameter.name);
    }
    for (const Statement& statement : function->body) {
      for_each_name(statement, add_register);
      if (statement.kind == Statement::Kind::kLabel) numbering.add(statement.declaration.name, "L");
    }
    for (Buffer& buffer : draft.launch.buffers) {
      if (draft.written->contains(buffer.name) || function->parameter_named(buffer.name) == nullptr) continue;
      numbering.add(buffer.name, buffer.name.starts_with("in") ? "in" : "out");
      buffer.name = numbering.renaming().at(buffer.name);
    }
    rename(*function, numbering.renaming());
  }
}

}  // namespace ptxrun::reduce
