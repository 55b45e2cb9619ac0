#include "debug/inspect/source_values.h"

#include <fmt/format.h>

#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/source_types.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

/// No compiler keeps a larger value in registers.
constexpr uint64_t kLargestInPieces = 1 << 16;

RegisterRef register_in(const ThreadView& view, const ir::Register& reg) {
  const machine::Activation& call = *view.position.activation;
  return {&reg, &call, view.grid->config.kernel.slot_of(reg, *call.code), view.thread};
}

Uint128 bits_in(const RegisterRef& reg) { return reg.activation->registers.read(reg.slot, reg.thread); }

/// Like every pointer of the source, it is generic. There is none for a shared variable that the kernel never uses.
std::optional<MemoryRange> memory_of(const BoundPiece& piece, dwarf::AddressClass address_class,
                                     const ThreadView& view) {
  std::optional<MemoryRange> range;
  if (piece.variable != nullptr) {
    const Space space = piece.variable->space;
    if (view.block == nullptr && (space == Space::kShared || space == Space::kLocal))
      throw BadInput(fmt::format("there is no {} memory while no block is running", isa::name_of(space)));
    range = range_of(*piece.variable, view);
  } else {
    const Space space = address_class == dwarf::AddressClass::kLocal    ? Space::kLocal
                        : address_class == dwarf::AddressClass::kShared ? Space::kShared
                                                                        : Space::kGeneric;
    range = MemoryRange{space, static_cast<uint64_t>(bits_in(register_in(view, *piece.reg))), 0, view.thread};
  }
  if (!range) return std::nullopt;
  range->address += piece.offset;
  const uint64_t address = piece.indirect_offset
                               ? static_cast<uint64_t>(load(view, {Type::kU64}, *range).bits) + *piece.indirect_offset
                               : generic_address(view, *range);
  return MemoryRange{Space::kGeneric, address, 0, view.thread};
}

bool is_in_memory(const BoundPiece& piece) {
  return piece.kind == dwarf::Piece::Kind::kAtSymbol || piece.kind == dwarf::Piece::Kind::kAtRegister;
}

Bytes bytes_in(const BoundPiece& piece, uint64_t size, dwarf::AddressClass address_class, const ThreadView& view) {
  Bytes bytes = piece.constant;
  if (piece.kind == dwarf::Piece::Kind::kRegister) {
    append_bits(bytes, bits_in(register_in(view, *piece.reg)),
                piece.reg->type == Type::kPred ? sizeof(uint64_t) : isa::bytes_of(piece.reg->type));
  } else if (auto range = is_in_memory(piece) ? memory_of(piece, address_class, view) : std::nullopt) {
    range->size = size;
    const std::span memory = locate(view, *range).bytes;
    bytes.assign(memory.begin(), memory.end());
  }
  return bytes;
}

Value value_at(const BoundLocation& location, const dwarf::SourceVariable& variable, const ThreadView& view) {
  ValueType type = type_of(*variable.type);
  const BoundPiece& first = location.front();
  const bool is_whole = location.size() == 1 && (first.size == 0 || first.size >= type.size());
  if (is_whole && is_in_memory(first)) {
    const std::optional<MemoryRange> range = memory_of(first, variable.address_class, view);
    if (!range) return lost_value(type);
    // An `extern __shared__` array is as long as the launch has made it.
    const bool is_dynamic = type.length == 0 && first.variable != nullptr && first.variable->space == Space::kShared;
    if (is_dynamic && type.element().size() != 0) {
      type.declared = nullptr;
      type.length = view.grid->config.dynamic_shared_bytes / type.element().size();
    }
    return load(view, type, *range);
  }
  if (type.size() > kLargestInPieces) return lost_value(type);
  HeldBytes held(type.size());
  size_t at = 0;
  for (const BoundPiece& piece : location) {
    const uint64_t size = std::min(piece.size != 0 ? piece.size : held.size(), held.size() - at);
    const Bytes bytes = bytes_in(piece, size, variable.address_class, view);
    for (size_t i = 0; i < std::min(size, bytes.size()); ++i) held[at + i] = bytes[i];
    at += size;
  }
  Value value = value_from(type, held);
  if (is_whole && first.kind == dwarf::Piece::Kind::kRegister && !type.is_aggregate() && !value.is_lost)
    value.lvalue = register_in(view, *first.reg);
  return value;
}

std::optional<int64_t> offset_of_base(const dwarf::SourceType& derived, const dwarf::SourceType& base) {
  if (&derived.underlying() == &base.underlying()) return 0;
  for (const dwarf::SourceType::Member& member : derived.underlying().members) {
    const std::optional<int64_t> inner =
        member.is_base && member.offset ? offset_of_base(*member.type, base) : std::nullopt;
    if (inner) return *inner + static_cast<int64_t>(*member.offset);
  }
  return std::nullopt;
}

}  // namespace

const VariableLocations& locations_of(const SourceName& name, Symbols& symbols, const ir::Function* function) {
  // A static variable can be named from any function, and depends on none.
  if (name.variable->role == dwarf::SourceVariable::Role::kGlobal ||
      (function != nullptr && function->module != name.module))
    function = nullptr;
  auto& known = symbols.locations[{name.variable, function}];
  if (known == nullptr) known = std::make_shared<const VariableLocations>(*name.variable, *name.module, function);
  return *known;
}

Value source_value_of(const SourceName& name, const ThreadView& view) {
  const BoundLocation* const location = locations_of(name, *view.symbols, view.function()).at(view.instruction());
  Value value =
      location != nullptr ? value_at(*location, *name.variable, view) : lost_value(type_of(*name.variable->type));
  for (const std::string& member : name.members)
    value = member_of(view, value.type.is_pointer() ? pointee_of(view, value) : value, member);
  return value;
}

std::optional<Value> source_result_of(const ThreadView& view) {
  const dwarf::Scope* const function = scope_of(*view.function());
  if (function == nullptr || function->result->size == 0) return std::nullopt;
  const ValueType type = type_of(*function->result);
  const ir::Signature& signature = view.function()->signature;
  // A class that has a copy constructor is returned in the caller's memory, to which the first parameter points.
  const bool is_indirect = signature.results.empty();
  const std::vector<ir::Parameter>& holders = is_indirect ? signature.inputs : signature.results;
  if (holders.empty() || holders.front().variable == nullptr || (is_indirect && !type.is_record())) return std::nullopt;
  std::optional<MemoryRange> range = range_of(*holders.front().variable, view);
  if (!range || range->size < (is_indirect ? sizeof(uint64_t) : type.size())) return std::nullopt;
  if (is_indirect)
    range = {Space::kGeneric, static_cast<uint64_t>(load(view, {Type::kU64}, *range).bits), 0, view.thread};
  return load(view, type, *range);
}

Value member_of(const ThreadView& view, const Value& record, std::string_view name) {
  const dwarf::SourceType* const type = underlying(record.type);
  const std::optional<dwarf::SourceType::Member> member = type != nullptr ? type->member_named(name) : std::nullopt;
  if (member) return member_at(view, record, *member);
  const std::vector<std::string> names = type != nullptr ? member_names_of(*type) : std::vector<std::string>();
  const std::string_view guess = closest_spelling(name, std::vector<std::string_view>(names.begin(), names.end()));
  throw BadInput(fmt::format("{} has no member '{}'{}", record.type.name(), name,
                             guess.empty() ? "" : fmt::format("; did you mean '{}'?", guess)));
}

Value pointee_of(const ThreadView& view, const Value& pointer) {
  const ValueType type = pointer.type.element();
  if (pointer.is_lost) return lost_value(type);
  if (type.is_record() && underlying(type)->kind != dwarf::SourceType::Kind::kRecord)
    throw BadInput(fmt::format("a {} points to no value; cast it to another pointer", pointer.type.name()));
  return load(view, type, {pointer.type.space, static_cast<uint64_t>(pointer.bits), 0, view.thread});
}

Value referent_of(const ThreadView& view, const Value& value) {
  return is_reference(value.type) ? pointee_of(view, value) : value;
}

int64_t cast_offset(const ValueType& from, const ValueType& to) {
  if (from.source == nullptr || to.source == nullptr || from.indirections != 1 || to.indirections != 1) return 0;
  return offset_of_base(*from.source, *to.source).value_or(-offset_of_base(*to.source, *from.source).value_or(0));
}

}  // namespace ptxrun::debug
