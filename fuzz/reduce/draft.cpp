#include "fuzz/reduce/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "interp/isa/mnemonic.h"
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

}  // namespace

bool Statement::has(std::string_view word) const { return std::ranges::find(words, word) != words.end(); }

std::string Statement::mnemonic() const { return fmt::to_string(fmt::join(words, ".")); }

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

void Place::erase() const { function->body.erase(function->body.begin() + static_cast<ptrdiff_t>(index)); }

void Place::replace(std::vector<Statement> statements) const {
  erase();
  function->body.insert(function->body.begin() + static_cast<ptrdiff_t>(index),
                        std::make_move_iterator(statements.begin()), std::make_move_iterator(statements.end()));
}

std::vector<Function*> Draft::functions() { return functions_of<Function>(modules); }
std::vector<const Function*> Draft::functions() const { return functions_of<const Function>(modules); }

const Function* Draft::definition(std::string_view name, const Function& user) const {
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

const Function& Draft::kernel() const {
  const std::vector<const Function*> all = functions();
  return **std::ranges::find_if(
      all, [&](const Function* each) { return each->is_kernel && each->is_defined && each->name == launch.kernel; });
}

Function& Draft::kernel() { return const_cast<Function&>(std::as_const(*this).kernel()); }

Place Draft::find(uint32_t id) {
  for (Function* function : functions()) {
    const auto found = std::ranges::find(function->body, id, &Statement::id);
    if (found != function->body.end()) return {function, static_cast<size_t>(found - function->body.begin())};
  }
  return {};
}

std::string Draft::fresh_name(std::string_view stem) {
  while (true) {
    std::string name = fmt::format("{}{}", stem, ++last_id);
    if (!written->contains(name)) return name;
  }
}

Term Draft::add_register(Function& function, Type type) {
  Term term{fresh_name("t")};
  function.registers[term.name] = {type};
  return term;
}

Statement Draft::make(std::string_view mnemonic, std::vector<Operand> operands) {
  const std::vector<std::string_view> words = split(mnemonic, '.');
  const isa::Mnemonic reading = isa::match(words).at(0);
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i].form = &reading.form().operands.at(i);
    if (operands[i].is_source() || operands[i].is_destination()) operands[i].type = reading.type_of(*operands[i].form);
  }
  return {.id = ++last_id, .words = {words.begin(), words.end()}, .operands = std::move(operands)};
}

Statement Draft::make_copy(Term to, Term from, Type type) {
  // There is no mov.b8.
  const std::string mnemonic = isa::bits_of(type) == 8 ? "cvt.u8.u8" : fmt::format("mov.{}", untyped(type));
  return make(mnemonic, {scalar(std::move(to)), scalar(std::move(from))});
}

std::string_view untyped(Type type) {
  return isa::name_of(type == Type::kPred ? type : isa::type_with(isa::TypeKind::kBits, isa::bits_of(type)));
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
