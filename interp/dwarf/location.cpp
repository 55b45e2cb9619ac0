#include "interp/dwarf/location.h"

#include <span>

#include "interp/dwarf/entry.h"

namespace ptxrun::dwarf {
namespace {

/// The number of a PTX register is the characters of its name.
std::string register_name(uint64_t number) {
  std::string name;
  for (; number != 0; number >>= 8) name.insert(name.begin(), static_cast<char>(number));
  return name;
}

Piece constant_piece(Int128 number) { return {.kind = Piece::Kind::kConstant, .constant = bytes_holding(number)}; }

Piece piece_begun_by(const Dwarf_Op& operation, const Sections& sections) {
  if (operation.atom >= DW_OP_lit0 && operation.atom <= DW_OP_lit31) return constant_piece(operation.atom - DW_OP_lit0);
  switch (operation.atom) {
    case DW_OP_constu: return constant_piece(operation.number);
    case DW_OP_consts: return constant_piece(static_cast<int64_t>(operation.number));
    case DW_OP_regx: return {Piece::Kind::kRegister, register_name(operation.number)};
    case DW_OP_bregx: return {Piece::Kind::kAtRegister, register_name(operation.number), operation.number2};
    case DW_OP_addr:
      if (const std::optional<SymbolOffset> place = sections.symbol_at(operation.number))
        return {Piece::Kind::kAtSymbol, std::string(place->symbol), place->offset};
      return {};
    default: return {};
  }
}

Piece piece_from(std::span<const Dwarf_Op> operations, const Sections& sections) {
  if (operations.empty()) return {};
  Piece piece = piece_begun_by(operations.front(), sections);
  const bool is_constant = piece.kind == Piece::Kind::kConstant;
  const bool is_address = piece.kind == Piece::Kind::kAtRegister || piece.kind == Piece::Kind::kAtSymbol;
  for (const Dwarf_Op& operation : operations.subspan(1)) {
    if (is_address && operation.atom == DW_OP_plus_uconst) {
      (piece.indirect_offset ? *piece.indirect_offset : piece.offset) += operation.number;
    } else if (is_address && operation.atom == DW_OP_deref && !piece.indirect_offset) {
      piece.indirect_offset = 0;
    } else if (is_constant && operation.atom == DW_OP_not) {
      for (std::byte& each : piece.constant) each = ~each;
    } else if (!is_constant || operation.atom != DW_OP_stack_value) {
      return {};
    }
  }
  return piece;
}

Location location_from(std::span<const Dwarf_Op> operations, const Sections& sections) {
  Location location;
  size_t first = 0;
  for (size_t i = 0; i < operations.size(); ++i) {
    if (operations[i].atom != DW_OP_piece) continue;
    location.push_back(piece_from(operations.subspan(first, i - first), sections));
    location.back().size = operations[i].number;
    first = i + 1;
  }
  if (location.empty()) location.push_back(piece_from(operations, sections));
  return location;
}

Piece constant_from(Dwarf_Attribute& attribute) {
  if (Dwarf_Block block; PTXRUN_DW(dwarf_formblock)(&attribute, &block) == 0) {
    const auto bytes = std::as_bytes(std::span(block.data, block.length));
    return {.kind = Piece::Kind::kConstant, .constant = {bytes.begin(), bytes.end()}};
  }
  Dwarf_Word number = 0;
  if (PTXRUN_DW(dwarf_formudata)(&attribute, &number) != 0) return {};
  return attribute.form == DW_FORM_sdata ? constant_piece(static_cast<int64_t>(number)) : constant_piece(number);
}

}  // namespace

std::vector<LocationRange> locations_of(const Entry& variable, const Sections& sections) {
  std::optional<Dwarf_Attribute> attribute = variable.own(DW_AT_location);
  if (!attribute) {
    std::optional<Dwarf_Attribute> constant = variable.attribute(DW_AT_const_value);
    return constant ? std::vector<LocationRange>{{.location = {constant_from(*constant)}}}
                    : std::vector<LocationRange>();
  }
  std::vector<LocationRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  for (ptrdiff_t next = 0;
       (next = PTXRUN_DW(dwarf_getlocations)(&*attribute, next, &base, &begin, &end, &operations, &count)) > 0;)
    ranges.push_back({begin, end, location_from({operations, count}, sections)});
  return ranges;
}

}  // namespace ptxrun::dwarf
