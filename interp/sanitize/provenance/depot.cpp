#include "interp/sanitize/provenance/depot.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace ptxrun::sanitize::provenance {
namespace {

/// The variables that begin at one offset.
struct Sharers {
  uint64_t size = 0;         ///< Of the largest.
  bool has_members = false;  ///< Of a structure whose own size is not given.
  std::set<std::string_view> names;
};

/// Whether aligning what begins at `next` explains the bytes from `end` up to it.
bool is_padding(uint64_t end, uint64_t next, uint64_t greatest_alignment) {
  return align_up(end, uint64_t{1} << std::countr_zero(next | greatest_alignment)) == next;
}

}  // namespace

const ir::Variable* Depot::of(const ir::Function& function) {
  const auto found = std::ranges::find_if(function.variables, [](const ir::Variable& variable) {
    return variable.space == isa::Space::kLocal && variable.name.starts_with("__local_depot");
  });
  return found != function.variables.end() ? &*found : nullptr;
}

bool Depot::is_pointer(const ir::Value& value) {
  return value.kind == ir::Value::Kind::kRegister && (value.reg->name == "%SP" || value.reg->name == "%SPL");
}

std::optional<uint64_t> Depot::offset_taken_by(const ir::Instruction& instruction) {
  if (!instruction.is(Opcode::kAdd) || !is_pointer(instruction.operands[1].values.front())) return std::nullopt;
  const ir::Value& offset = instruction.operands[2].values.front();
  return offset.kind == ir::Value::Kind::kConstant ? std::optional(offset.bits) : std::nullopt;
}

Depot::Depot(const ir::Function& function, std::span<const dwarf::Variable> described) {
  const ir::Variable& whole = *of(function);
  std::set<uint64_t> taken = {whole.size};
  for (const ir::Instruction& instruction : function.body) {
    if (const auto offset = offset_taken_by(instruction); offset && *offset < whole.size) taken.insert(*offset);
  }
  std::map<uint64_t, Sharers> named;
  std::set<uint64_t> starts = taken;
  for (const dwarf::Variable& variable : described) {
    if (variable.offset >= whole.size || variable.size > whole.size - variable.offset) continue;
    Sharers& sharers = named[variable.offset];
    sharers.size = std::max(sharers.size, variable.size);
    sharers.has_members |= variable.member_offset != 0;
    if (!variable.name.empty()) sharers.names.insert(variable.name);
    starts.insert(variable.offset);
  }

  for (const uint64_t start : starts) {
    if (start == whole.size) break;
    const Sharers& sharers = named[start];
    const uint64_t end = start + std::max<uint64_t>(sharers.size, 1);
    const uint64_t next = *starts.lower_bound(end);
    // Clang leaves out an offset of 0, so there the members of a structured binding look like variables.
    const uint64_t limit = start == 0 ? *taken.lower_bound(end) : next;
    // A size that leaves bytes unexplained may be wrong, or a larger temporary may share the offset.
    const bool is_exact =
        sharers.size != 0 && !sharers.has_members && limit == next && is_padding(end, next, whole.alignment);
    parts.push_back(
        {start, (is_exact ? end : limit) - start, fmt::to_string(fmt::join(sharers.names, "' or '")), is_exact});
  }
}

}  // namespace ptxrun::sanitize::provenance
