#include "interp/globals.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"

namespace ptxrun {
namespace {

constexpr uint64_t kMostBytes = uint64_t{64} << 20;

/// The value is null for a name that several files define.
std::map<std::string_view, const ir::Variable*> definitions_by_name(const ir::Program& program) {
  std::map<std::string_view, const ir::Variable*> variables;
  for (const auto& module : program.modules()) {
    for (const ir::Variable& variable : module->variables) {
      if (&program.definition(variable) != &variable) continue;
      const auto [entry, is_new] = variables.emplace(variable.name, &variable);
      if (!is_new) entry->second = nullptr;
    }
  }
  return variables;
}

bool is_global(const ir::Variable* variable) { return variable != nullptr && variable->space == isa::Space::kGlobal; }

}  // namespace

std::vector<const ir::Variable*> static_variables_of(const ir::Program& program) {
  std::vector<const ir::Variable*> variables;
  const auto collect = [&](const std::deque<ir::Variable>& declared) {
    for (const ir::Variable& variable : declared) {
      const bool is_static = variable.space == isa::Space::kGlobal || variable.space == isa::Space::kConst;
      if (is_static && &program.definition(variable) == &variable) variables.push_back(&variable);
    }
  };
  for (const auto& module : program.modules()) {
    collect(module->variables);
    for (const ir::Function& function : module->functions) collect(function.variables);
  }
  return variables;
}

std::vector<Buffer> globals_of(const ir::Program& program) {
  std::vector<Buffer> globals;
  for (const auto& [name, variable] : definitions_by_name(program)) {
    if (!is_global(variable) || variable->size == 0 || variable->size > kMostBytes || !variable->relocations.empty())
      continue;
    globals.push_back({variable->name, variable->type, variable->initial});
    globals.back().data.resize(variable->size);
  }
  return globals;
}

std::map<size_t, const ir::Variable*> variables_of(std::span<const Buffer> buffers, const ir::Program& program) {
  if (std::ranges::all_of(buffers, &std::string::empty, &Buffer::variable)) return {};
  const auto variables = definitions_by_name(program);
  std::map<size_t, const ir::Variable*> by_buffer;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const std::string& name = buffers[i].variable;
    if (name.empty()) continue;
    const auto found = variables.find(name);
    if (found != variables.end() && found->second == nullptr)
      throw BadInput(fmt::format("several files have a variable '{}'; rename the one that gets a value", name));
    if (found == variables.end() ||
        (found->second->space != isa::Space::kGlobal && found->second->space != isa::Space::kConst))
      throw BadInput(fmt::format("there is no .global or .const variable '{}' outside functions", name));
    if (!buffers[i].data.empty() && found->second->size != buffers[i].data.size()) {
      throw BadInput(fmt::format("variable '{}' has {} bytes, but its value has {}", name, found->second->size,
                                 buffers[i].data.size()));
    }
    by_buffer[i] = found->second;
  }
  return by_buffer;
}

std::map<std::string, Bytes> read_globals(std::span<const Buffer> globals, const machine::Image& image,
                                          const machine::GlobalMemory& memory) {
  if (globals.empty()) return {};
  const auto variables = definitions_by_name(image.program());
  std::map<std::string, Bytes> values;
  for (const Buffer& global : globals) {
    const auto found = variables.find(global.name);
    if (found == variables.end() || !is_global(found->second) || found->second->size != global.data.size()) continue;
    const uint64_t address = image.address_of(*found->second);
    const std::byte* const data = memory.region_near(address).at(address);
    values[global.name].assign(data, data + global.data.size());
  }
  return values;
}

}  // namespace ptxrun
