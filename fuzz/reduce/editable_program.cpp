#include "fuzz/reduce/editable_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "support/text.h"

namespace ptxrun::reduce {
namespace {

template <class AnyFunction, class Modules>
std::vector<AnyFunction*> functions_of(Modules& modules) {
  std::vector<AnyFunction*> all;
  for (auto& module : modules) {
    for (auto& item : module.items) {
      if (auto* function = std::get_if<Function>(&item)) all.push_back(function);
    }
  }
  return all;
}

template <class AnyStatement, class Functions>
std::vector<AnyStatement*> statements_of(const Functions& functions) {
  std::vector<AnyStatement*> all;
  for (auto* function : functions) {
    for (auto& statement : function->body) all.push_back(&statement);
  }
  return all;
}

}  // namespace

bool Statement::set_mnemonic(std::string text) {
  std::vector<isa::Mnemonic> matches = isa::match(split(text, '.'));
  if (matches.empty()) return false;
  mnemonic = std::make_shared<isa::Mnemonic>(std::move(matches.front()));
  spelling = std::move(text);
  return true;
}

size_t Statement::callee_index() const {
  return static_cast<size_t>(std::ranges::count_if(operands, &Operand::is_destination));
}

const Register* Function::register_named(std::string_view register_name) const {
  const auto found = registers.find(register_name);
  return found == registers.end() ? nullptr : &found->second;
}

const Declaration* Function::parameter_named(std::string_view parameter_name) const {
  for (const auto* list : {&results, &inputs}) {
    if (const auto found = std::ranges::find(*list, parameter_name, &Declaration::name); found != list->end())
      return &*found;
  }
  return nullptr;
}

void Cursor::erase() const { function->body.erase(function->body.begin() + static_cast<ptrdiff_t>(index)); }

void Cursor::replace(std::vector<Statement> statements) const {
  erase();
  function->body.insert(function->body.begin() + static_cast<ptrdiff_t>(index),
                        std::make_move_iterator(statements.begin()), std::make_move_iterator(statements.end()));
}

std::vector<Function*> EditableProgram::functions() { return functions_of<Function>(modules); }
std::vector<const Function*> EditableProgram::functions() const { return functions_of<const Function>(modules); }
std::vector<Statement*> EditableProgram::statements() { return statements_of<Statement>(functions()); }
std::vector<const Statement*> EditableProgram::statements() const {
  return statements_of<const Statement>(functions());
}

const Function* EditableProgram::definition(std::string_view name, const Function& user) const {
  const Function* elsewhere = nullptr;
  for (const Module& module : modules) {
    const Function* found = nullptr;
    bool holds_user = false;
    for (const Module::Item& item : module.items) {
      const auto* function = std::get_if<Function>(&item);
      holds_user |= function == &user;
      if (function != nullptr && function->is_defined && function->name == name) found = function;
    }
    if (found != nullptr && holds_user) return found;
    if (found != nullptr && !found->linkage.empty()) elsewhere = found;
  }
  return elsewhere;
}

const Function& EditableProgram::kernel() const {
  const std::vector<const Function*> all = functions();
  return **std::ranges::find_if(
      all, [&](const Function* each) { return each->is_kernel && each->is_defined && each->name == launch.kernel; });
}

Function& EditableProgram::kernel() { return const_cast<Function&>(std::as_const(*this).kernel()); }

Cursor EditableProgram::find(uint32_t id) {
  for (Function* function : functions()) {
    const auto found = std::ranges::find(function->body, id, &Statement::id);
    if (found != function->body.end()) return {function, static_cast<size_t>(found - function->body.begin())};
  }
  return {};
}

std::string EditableProgram::fresh_name(std::string_view stem) {
  while (true) {
    std::string name = fmt::format("{}{}", stem, ++last_id);
    if (!written->contains(name)) return name;
  }
}

Term EditableProgram::add_register(Function& function, Type type) {
  Term term{fresh_name("t")};
  function.registers[term.name] = {type};
  return term;
}

Statement EditableProgram::make(const std::string& mnemonic, std::vector<Operand> operands) {
  Statement made{.id = ++last_id, .operands = std::move(operands)};
  if (!made.set_mnemonic(mnemonic)) throw std::logic_error("the reducer cannot write " + mnemonic);
  auto form = made.mnemonic->form().operands.begin();
  for (Operand& operand : made.operands) {
    operand.form = &*form++;
    if (operand.is_source() || operand.is_destination()) operand.type = made.mnemonic->type_of(*operand.form);
  }
  return made;
}

Statement EditableProgram::make_copy(Term to, Term from, Type type) {
  // There is no mov.b8.
  return make(isa::bits_of(type) == 8 ? "cvt.u8.u8" : fmt::format("mov.{}", isa::name_of(untyped(type))),
              {scalar(std::move(to)), scalar(std::move(from))});
}

Type untyped(Type type) {
  return type == Type::kPred ? type : isa::type_with(isa::TypeKind::kBits, isa::bits_of(type));
}

Names names_used_in(const Function& function) {
  Names used;
  for (const Statement& statement : function.body)
    for_each_name(statement, [&](const std::string& name) { used.insert(name); });
  return used;
}

void rename(Function& function, const Renaming& renaming) {
  const auto apply = [&](std::string& name) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  };
  for (auto* list : {&function.results, &function.inputs}) {
    for (Declaration& parameter : *list) apply(parameter.name);
  }
  for (Statement& statement : function.body) {
    for_each_name(statement, apply);
    apply(statement.declaration.name);
  }
  for (const auto& [old_name, reg] : std::exchange(function.registers, {})) {
    std::string name = old_name;
    apply(name);
    function.registers[name] = reg;
  }
}

}  // namespace ptxrun::reduce
