#include "debug/inspect/listings.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/named_values.h"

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
void add_statics(const ThreadView& view, std::initializer_list<Space> spaces, std::vector<Named>& named) {
  for (const auto& module : view.symbols->program->modules()) {
    for (const ir::Variable& variable : module->variables) {
      const bool is_new = std::ranges::count(named, variable.name, &Named::name) == 0;
      if (is_new && std::ranges::count(spaces, variable.space) != 0 && range_of(variable, view))
        named.push_back({variable.name, value_of(&variable, view)});
    }
  }
}

}  // namespace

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
  if (view.function() != nullptr) add_statics(view, {Space::kShared, Space::kLocal}, named);
  return named;
}

std::vector<Named> globals_of(const ThreadView& view) {
  std::vector<Named> named;
  for (const Buffer& buffer : view.symbols->buffers) {
    if (buffer.variable.empty()) named.push_back({buffer.name, value_of(BufferName{&buffer}, view)});
  }
  add_statics(view, {Space::kGlobal, Space::kConst}, named);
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
  for (const auto& [name, value] : registers) {
    bits.push_back(format(view, value, {'x'}));
    name_width = std::max(name_width, name.size());
    if (value.parts.empty()) bits_width = std::max(bits_width, bits.back().size());
  }
  std::string text;
  for (size_t i = 0; i < registers.size(); ++i) {
    Value value = registers[i].value;
    value.origin = Value::Origin::kTyped;  // Its bits have a column of their own.
    text += fmt::format("{:{}}  {:{}}  {}\n", registers[i].name, name_width, bits[i], bits_width, format(view, value));
  }
  return text;
}

std::string format_named(const ThreadView& view, std::span<const Named> values) {
  std::string text;
  for (const auto& [name, value] : values) text += fmt::format("{} = {}\n", name, format(view, value));
  return text;
}

}  // namespace ptxrun::debug
