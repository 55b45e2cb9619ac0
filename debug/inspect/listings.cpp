#include "debug/inspect/listings.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/named_values.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "interp/ir/source_declarations.h"

namespace ptxrun::debug {
namespace {

Locals locals_of(const ThreadView& view) {
  return view.function() != nullptr ? locals_at(*view.function(), view.instruction()) : Locals();
}

/// %r2 comes before %r10.
bool is_naturally_before(const Named& a, const Named& b) {
  const auto key = [](std::string_view name) {
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  };
  return key(a.name) < key(b.name);
}

/// Adds the variables of module scope that lie in these state spaces.
void add_statics(const ThreadView& view, std::initializer_list<Space> spaces, bool skips_described,
                 std::vector<Named>& named) {
  for (const auto& module : view.symbols->program->modules()) {
    for (const ir::Variable& variable : module->variables) {
      const bool is_new = std::ranges::count(named, variable.name, &Named::name) == 0;
      if (skips_described && has_source_variables(*module)) continue;
      if (is_new && std::ranges::count(spaces, variable.space) != 0 && range_of(variable, view))
        named.push_back({variable.name, value_of(&variable, view)});
    }
  }
}

Named listed(const SourceName& name, const ThreadView& view) try {
  return {name.variable->name, source_value_of(name, view)};
} catch (const BadInput& error) {
  return {name.variable->name, lost_value(type_of(*name.variable->type)), false, error.what()};
}

std::vector<Named> source_variables_of(const ThreadView& view, dwarf::SourceVariable::Role role) {
  std::vector<Named> named;
  for (const dwarf::Scope* scope : scopes_of(view.names())) {
    std::vector<const dwarf::SourceVariable*> variables;
    for (const dwarf::SourceVariable& variable : scope->variables) {
      if (variable.role == role && !variable.name.empty()) variables.push_back(&variable);
    }
    // nvcc lists those in memory first.
    if (role == dwarf::SourceVariable::Role::kLocal)
      std::ranges::stable_sort(variables, {}, &dwarf::SourceVariable::line);
    for (const dwarf::SourceVariable* variable : variables) {
      named.push_back(listed({variable, view.function()->module}, view));
      named.back().is_hidden = is_hidden(*variable, view.names());
    }
  }
  return named;
}

}  // namespace

bool has_source_frame(const ThreadView& view) { return !scopes_of(view.names()).empty(); }

std::vector<Named> source_locals_of(const ThreadView& view) {
  return source_variables_of(view, dwarf::SourceVariable::Role::kLocal);
}

std::vector<Named> source_arguments_of(const ThreadView& view) {
  return source_variables_of(view, dwarf::SourceVariable::Role::kParameter);
}

std::string describe_arguments(const ThreadView& view) {
  std::string text;
  for (const Named& each : source_arguments_of(view)) {
    const ValueType type = is_reference(each.value.type) ? each.value.type.element() : each.value.type;
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", each.name,
                        type.is_aggregate() ? "..." : format_listed(view, each));
  }
  return text;
}

std::vector<Named> registers_of(const ThreadView& view) {
  std::vector<Named> named;
  for (const auto& [name, meaning] : locals_of(view)) {
    if (std::holds_alternative<RegisterName>(meaning)) named.push_back({name, value_of(meaning, view)});
  }
  std::ranges::sort(named, is_naturally_before);
  return named;
}

std::vector<Named> parameters_of(const ThreadView& view) {
  std::vector<Named> named;
  if (view.function() == nullptr) return named;
  const Locals locals = locals_of(view);
  for (const ir::Parameter& parameter : view.function()->signature.inputs) {
    const auto local = std::ranges::find(locals, parameter.name, &Locals::value_type::first);
    const Meaning meaning = parameter.variable != nullptr ? parameter.variable : local->second;
    named.push_back({std::string(parameter.name), value_of(meaning, view)});
  }
  return named;
}

std::vector<Named> variables_of(const ThreadView& view) {
  std::vector<Named> named;
  for (const auto& [name, meaning] : locals_of(view)) {
    const auto* variable = std::get_if<const ir::Variable*>(&meaning);
    if (variable == nullptr || !range_of(**variable, view)) continue;
    const bool is_result = (*variable)->role == ir::Variable::Role::kResult;
    if ((*variable)->space != Space::kParam || is_result) named.push_back({name, value_of(meaning, view)});
  }
  if (view.function() != nullptr) add_statics(view, {Space::kShared, Space::kLocal}, false, named);
  return named;
}

std::vector<Named> globals_of(const ThreadView& view) {
  std::vector<Named> named;
  for (const Buffer& buffer : view.symbols->buffers) {
    if (buffer.variable.empty()) named.push_back({buffer.name, value_of(BufferName{&buffer}, view)});
  }
  add_statics(view, {Space::kGlobal, Space::kConst}, true, named);
  for (const auto& module : view.symbols->program->modules()) {
    if (!has_source_variables(*module)) continue;
    for (const dwarf::SourceVariable& variable : ir::declarations_of(*module)->globals()) {
      if (std::ranges::count(named, variable.name, &Named::name) == 0)
        named.push_back(listed({&variable, module.get()}, view));
    }
  }
  return named;
}

std::vector<Named> special_registers_of(const ThreadView& view) {
  std::vector<Named> named;
  if (view.block == nullptr) return named;
  std::vector<std::string> names = {"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%warpid", "%smid", "%clock64"};
  if (view.grid->config.cluster) names.insert(names.end(), {"%clusterid", "%cluster_ctaid", "%cluster_ctarank"});
  named.reserve(names.size());
  for (const std::string& name : names)
    named.push_back({name, value_of(SpecialName{isa::special_register_named(name)}, view)});
  return named;
}

std::string format_registers(const ThreadView& view, std::span<const Named> registers) {
  size_t name_width = 0;
  size_t bits_width = 0;
  std::vector<std::string> bits;
  for (const Named& each : registers) {
    bits.push_back(format(view, each.value, {'x'}));
    name_width = std::max(name_width, each.name.size());
    if (each.value.parts.empty()) bits_width = std::max(bits_width, bits.back().size());
  }
  std::string text;
  for (size_t i = 0; i < registers.size(); ++i) {
    Value value = registers[i].value;
    value.origin = Value::Origin::kTyped;  // Its bits have a column of their own.
    text += fmt::format("{:{}}  {:{}}  {}\n", registers[i].name, name_width, bits[i], bits_width, format(view, value));
  }
  return text;
}

std::string format_listed(const ThreadView& view, const Named& named, const Format& how) try {
  if (!named.error.empty()) throw BadInput(named.error);
  return format(view, named.value, how, Detail::kListed);
} catch (const BadInput& error) {
  return fmt::format("<error: {}>", error.what());
}

std::string format_named(const ThreadView& view, std::span<const Named> values) {
  std::string text;
  for (const Named& each : values) text += fmt::format("{} = {}\n", each.name, format_listed(view, each));
  return text;
}

}  // namespace ptxrun::debug
