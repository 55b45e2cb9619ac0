#include "debug/inspect/source_scopes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "debug/inspect/source_types.h"
#include "interp/ir/source_declarations.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

using dwarf::Scope;
using dwarf::SourceVariable;
using SourceMeaning = std::variant<SourceName, Value>;

/// The scopes of a frame, and the line that it is at.
std::pair<std::vector<const Scope*>, uint32_t> frame_in(const NameContext& context) {
  if (context.instruction == nullptr || !has_source_variables(*context.function->module)) return {};
  std::vector<const Scope*> own;
  uint32_t line = context.instruction->source_line.line;
  uint32_t skipped = 0;
  for (const Scope* scope : ir::declarations_of(*context.function->module)->scopes_at(context.instruction->text)) {
    own.push_back(scope);
    if (scope->kind != Scope::Kind::kInlinedCall) continue;
    if (skipped++ == context.inlined) break;
    own.clear();
    line = scope->call.line;
  }
  return {own, line};
}

/// The function's own module comes first.
std::vector<const ir::Module*> described_modules(const Symbols& symbols, const NameContext& context) {
  std::vector<const ir::Module*> modules;
  for (const auto& module : symbols.program->modules()) {
    if (has_source_variables(*module))
      modules.insert(module.get() == context.function->module ? modules.begin() : modules.end(), module.get());
  }
  return modules;
}

bool is_static(const SourceVariable& variable) {
  return variable.locations.size() == 1 && variable.locations.front().location.front().name.starts_with("_ZZ");
}

bool is_declared_later(const SourceVariable& variable, uint32_t line) {
  return line != 0 && variable.line > line && variable.role == SourceVariable::Role::kLocal;
}

/// A variable, or an anonymous union that has such a member. One that is declared further down hides nothing yet.
const SourceVariable* local_named(std::string_view name, std::span<const Scope* const> scopes, uint32_t line) {
  const SourceVariable* later = nullptr;
  for (const Scope* scope : scopes) {
    const SourceVariable* latest = nullptr;
    for (const SourceVariable& variable : scope->variables) {
      const bool is_union = variable.name.empty() && variable.role == SourceVariable::Role::kLocal;
      if (is_union ? !variable.type->member_named(name) : variable.name != name) continue;
      if (is_declared_later(variable, line)) {
        if (later == nullptr) later = &variable;
      } else if (latest == nullptr || variable.line > latest->line) {
        latest = &variable;
      }
    }
    if (latest != nullptr) return latest;
  }
  return later;
}

/// The names that lead from an object to its member. A lambda has the members of the object whose `this` it captures.
std::vector<std::string> path_to_member(const dwarf::SourceType& object, std::string_view name) {
  const auto member_of = [](const dwarf::SourceType& type, std::string_view member) {
    const bool is_pointer = type.underlying().kind == dwarf::SourceType::Kind::kPointer;
    return (is_pointer ? *type.underlying().target : type).member_named(member);
  };
  if (member_of(object, name)) return {std::string(name)};
  for (const char* captured : {"this", "__this"}) {
    const auto member = member_of(object, captured);
    if (member && member_of(*member->type, name)) return {captured, std::string(name)};
  }
  return {};
}

/// How well a name with its scopes answers to what was written in a function. Zero means not at all.
size_t closeness(std::string_view qualified, std::string_view written, std::string_view function) {
  if (qualified == written) return 2;
  if (!qualified.ends_with(fmt::format("::{}", written))) return 0;
  const std::string_view prefix = qualified.substr(0, qualified.size() - written.size());
  return function.starts_with(prefix) ? 2 + prefix.size() : 1;
}

std::optional<SourceMeaning> global_named(std::string_view name, const Symbols& symbols, const NameContext& context,
                                          std::string_view function) {
  std::optional<SourceMeaning> best;
  std::vector<std::string> best_names;
  size_t best_closeness = 0;
  const auto consider = [&](const std::string& qualified, const auto& make) {
    const size_t own = closeness(qualified, name, function);
    if (own > best_closeness)
      std::tie(best, best_closeness, best_names) = std::tuple(make(), own, std::vector{qualified});
    if (own != 0 && own == best_closeness && std::ranges::count(best_names, qualified) == 0)
      best_names.push_back(qualified);
  };
  for (const ir::Module* module : described_modules(symbols, context)) {
    const dwarf::Declarations& declarations = *ir::declarations_of(*module);
    for (const SourceVariable& variable : declarations.globals())
      consider(variable.name, [&] { return SourceMeaning(SourceName{&variable, module}); });
    for (const dwarf::SourceType& type : declarations.types()) {
      for (const dwarf::SourceType::Enumerator& each : type.enumerators) {
        const auto make = [&] {
          const ValueType own = type_of(type);
          return SourceMeaning(Value{own, scalar(own.scalar, each.value).bits});
        };
        consider(each.name, make);
        if (!contains(each.name, "::") && name == type.name + "::" + each.name) consider(std::string(name), make);
      }
    }
  }
  if (best_names.size() > 1) throw BadInput(fmt::format("'{}' may be {}", name, fmt::join(best_names, " or ")));
  return best;
}

/// A static or shared variable outlives its scope. The name may begin with its function's, as in `reduce::tile`.
std::optional<SourceMeaning> static_named(std::string_view name, const Symbols& symbols, const NameContext& context) {
  const size_t colons = name.rfind("::");
  const std::string_view own = name.substr(colons == name.npos ? 0 : colons + 2);
  const auto find_in = [&](const Scope* function, const ir::Module* module) -> std::optional<SourceMeaning> {
    if (function == nullptr) return std::nullopt;
    for (const SourceVariable* variable : variables_within(*function, true)) {
      if (variable->name == own && is_static(*variable)) return SourceName{variable, module};
    }
    return std::nullopt;
  };
  if (colons == name.npos) return find_in(scope_of(*context.function), context.function->module);
  for (const ir::Module* module : described_modules(symbols, context)) {
    std::vector<const Scope*> functions = {scope_of(*context.function)};
    for (const Scope& each : ir::declarations_of(*module)->functions()) functions.push_back(&each);
    for (const Scope* function : functions) {
      if (function == nullptr || closeness(base_name(function->symbol), name.substr(0, colons), "") == 0) continue;
      if (auto found = find_in(function, module)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_source_variables(const ir::Module& module) {
  const dwarf::Declarations* const declarations = ir::declarations_of(module);
  // There is always void.
  return declarations != nullptr && declarations->types().size() > 1;
}

std::vector<const Scope*> scopes_of(const NameContext& context) { return frame_in(context).first; }

const Scope* scope_of(const ir::Function& function) {
  if (function.body.empty() || !has_source_variables(*function.module)) return nullptr;
  const std::vector<const Scope*> scopes = ir::declarations_of(*function.module)->scopes_at(function.body.front().text);
  return scopes.empty() ? nullptr : scopes.back();
}

std::vector<const SourceVariable*> variables_within(const Scope& scope, bool has_inlined) {
  std::vector<const SourceVariable*> all;
  for (std::vector<const Scope*> pending = {&scope}; !pending.empty();) {
    const Scope& next = *pending.back();
    pending.pop_back();
    for (const SourceVariable& variable : next.variables) all.push_back(&variable);
    for (const Scope& child : next.children) {
      if (has_inlined || child.kind == Scope::Kind::kBlock) pending.push_back(&child);
    }
  }
  return all;
}

std::optional<SourceMeaning> source_meaning_of(std::string_view name, const Symbols& symbols,
                                               const NameContext& context) {
  if (name.starts_with("::")) return global_named(name.substr(2), symbols, context, "");
  const ir::Module* const module = context.function->module;
  const auto [scopes, line] = frame_in(context);
  const SourceVariable* const local = local_named(name, scopes, line);
  if (local != nullptr && !is_declared_later(*local, line))
    return SourceName{local, module, local->name.empty() ? std::vector{std::string(name)} : std::vector<std::string>()};
  if (const SourceVariable* const self = local_named("this", scopes, line)) {
    if (auto path = path_to_member(*self->type, name); !path.empty()) return SourceName{self, module, std::move(path)};
  }
  const std::string function = demangled(scopes.empty() ? context.function->name : scopes.back()->symbol);
  if (auto global = global_named(name, symbols, context, qualified_name_in(function))) return global;
  if (local != nullptr && !local->name.empty()) return SourceName{local, module};
  return static_named(name, symbols, context);
}

bool is_hidden(const SourceVariable& variable, const NameContext& context) {
  const auto [scopes, line] = frame_in(context);
  return local_named(variable.name, scopes, line) != &variable;
}

void reject_out_of_scope(std::string_view name, const NameContext& context) {
  const std::vector<const Scope*> scopes = scopes_of(context);
  const Scope* const function = scopes.empty() ? scope_of(*context.function) : scopes.back();
  if (function == nullptr) return;
  for (const SourceVariable* variable : variables_within(*function, false)) {
    if (variable->name != name) continue;
    throw BadInput(context.instruction == nullptr
                       ? fmt::format("'{}' has no value in a thread that has exited", name)
                       : fmt::format("'{}' is not in scope here; it is declared at line {}", name, variable->line));
  }
}

std::vector<std::string> source_names_in(const Symbols& symbols, const NameContext& context) {
  std::vector<std::string> names;
  for (const Scope* scope : scopes_of(context)) {
    for (const SourceVariable& variable : scope->variables) {
      const dwarf::SourceType& type = variable.type->underlying();
      if (!variable.name.empty()) names.push_back(variable.name);
      if (variable.name == "this" && type.target != nullptr)
        std::ranges::move(member_names_of(*type.target), std::back_inserter(names));
    }
  }
  for (const ir::Module* module : described_modules(symbols, context)) {
    for (const SourceVariable& variable : ir::declarations_of(*module)->globals()) names.push_back(variable.name);
    for (const dwarf::SourceType& type : ir::declarations_of(*module)->types()) {
      for (const auto& [name, value] : type.enumerators) names.push_back(name);
    }
  }
  return names;
}

std::vector<std::string> member_names_of(const dwarf::SourceType& type) {
  std::vector<std::string> names;
  for (const dwarf::SourceType::Member& member : type.underlying().members) {
    if (member.name.empty()) {
      std::ranges::move(member_names_of(*member.type), std::back_inserter(names));
    } else {
      names.push_back(member.name);
    }
  }
  return names;
}

}  // namespace ptxrun::debug
