#include "debug/inspect/source_places.h"

#include <fmt/format.h>

#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "interp/ir/source_declarations.h"

namespace ptxrun::debug {
namespace {

/// The subscripts and members that lead to the least part of the type that holds all of these bytes.
std::string path_within(const dwarf::SourceType& whole, uint64_t offset, uint64_t size) {
  const dwarf::SourceType& type = whole.underlying();
  if (type.kind == dwarf::SourceType::Kind::kArray && type.target->size != 0) {
    const uint64_t stride = type.target->size;
    return fmt::format("[{}]{}", offset / stride, path_within(*type.target, offset % stride, size));
  }
  if (type_of(type).is_scalar()) return "";
  for (const dwarf::SourceType::Member& member : type.members) {
    if (!member.offset || offset < *member.offset || offset + size > *member.offset + member.type->size ||
        member.bit_width != 0)
      continue;
    return (member.name.empty() ? "" : '.' + member.name) + path_within(*member.type, offset - *member.offset, size);
  }
  return "";
}

std::optional<std::string> within_variable(const dwarf::SourceVariable& variable, const SymbolicAddress& address,
                                           uint64_t size) {
  if (variable.locations.size() != 1 || variable.name.empty()) return std::nullopt;
  const dwarf::Piece& piece = variable.locations.front().location.front();
  const uint64_t offset = address.offset - piece.offset;
  const bool is_unsized = variable.type->size == 0 && piece.offset == 0;
  if (piece.kind != dwarf::Piece::Kind::kAtSymbol || piece.name != address.name || piece.indirect_offset ||
      (offset >= variable.type->size && !is_unsized))
    return std::nullopt;
  return variable.name + path_within(*variable.type, offset, size);
}

/// As an element of the kernel's nearest pointer parameter into the same allocation.
std::optional<std::string> through_parameter(const ThreadView& view, const Located& target) {
  const ir::Function& kernel = *view.grid->config.kernel.entry().function;
  const dwarf::Scope* const scope = scope_of(kernel);
  if (scope == nullptr || target.range.space != Space::kGlobal) return std::nullopt;
  const uint64_t base = view.grid->config.memory.region_near(target.range.address).base;
  std::optional<std::string> best;
  uint64_t least = target.range.address - base + 1;
  for (const dwarf::SourceVariable& parameter : scope->variables) {
    const dwarf::SourceType& type = parameter.type->underlying();
    if (parameter.parameter_count != kernel.signature.inputs.size() || type.kind != dwarf::SourceType::Kind::kPointer ||
        type.target->size == 0)
      continue;
    const ir::Variable* const passed = kernel.signature.inputs[parameter.position].variable;
    const auto range = passed != nullptr && passed->size == sizeof(uint64_t) ? range_of(*passed, view) : std::nullopt;
    if (!range) continue;
    const uint64_t offset = target.range.address - static_cast<uint64_t>(load(view, {Type::kU64}, *range).bits);
    if (offset >= least) continue;
    least = offset;
    best = fmt::format("{}[{}]{}", parameter.name, offset / type.target->size,
                       path_within(*type.target, offset % type.target->size, target.range.size));
  }
  return best;
}

}  // namespace

const dwarf::SourceVariable* variable_in(const ir::Register& reg, const ir::Function& function, Symbols& symbols) {
  const dwarf::Scope* const scope = scope_of(function);
  if (scope == nullptr) return nullptr;
  for (const dwarf::SourceVariable* variable : variables_within(*scope, true)) {
    if (!variable->name.empty() && locations_of({variable, function.module}, symbols, &function).uses(reg))
      return variable;
  }
  return nullptr;
}

std::optional<std::string> source_expression_for(const ThreadView& view, const MemoryRange& range) {
  const std::optional<Located> located = locate_rest(view, range);
  if (!located) return std::nullopt;
  const std::optional<SymbolicAddress> address = symbolize(view, range);
  for (const auto& module : view.symbols->program->modules()) {
    if (!address || !has_source_variables(*module)) continue;
    const dwarf::Declarations& declarations = *ir::declarations_of(*module);
    std::vector<const dwarf::SourceVariable*> all;
    for (const dwarf::SourceVariable& variable : declarations.globals()) all.push_back(&variable);
    for (const machine::Code& code : view.grid->config.kernel.functions) {
      const dwarf::Scope* const scope = code.function->module == module.get() ? scope_of(*code.function) : nullptr;
      if (scope != nullptr) std::ranges::copy(variables_within(*scope, true), std::back_inserter(all));
    }
    for (const dwarf::SourceVariable* variable : all) {
      if (auto name = within_variable(*variable, *address, range.size)) return name;
    }
  }
  return through_parameter(view, *located);
}

}  // namespace ptxrun::debug
