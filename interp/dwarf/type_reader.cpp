#include "interp/dwarf/type_reader.h"

#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun::dwarf {
namespace {

/// It bounds the host's stack, whatever the entries say.
constexpr uint32_t kDeepestType = 256;
constexpr uint64_t kPointerBytes = 8;

SourceType base_type_from(const Entry& entry) {
  SourceType type{.name = std::string(entry.name()), .size = entry.number(DW_AT_byte_size).value_or(0)};
  switch (entry.number(DW_AT_encoding).value_or(0)) {
    case DW_ATE_boolean: type.kind = SourceType::Kind::kBool; break;
    case DW_ATE_float: type.kind = SourceType::Kind::kFloat; break;
    case DW_ATE_signed_char: type.is_character = true; [[fallthrough]];
    case DW_ATE_signed: type.kind = SourceType::Kind::kSigned; break;
    case DW_ATE_unsigned_char: type.is_character = true; [[fallthrough]];
    default: type.kind = SourceType::Kind::kUnsigned; break;
  }
  return type;
}

std::optional<uint64_t> member_offset_of(const Entry& entry) {
  std::optional<Dwarf_Attribute> attribute = entry.own(DW_AT_data_member_location);
  if (!attribute) return 0;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (PTXRUN_DW(dwarf_getlocation)(&*attribute, &operations, &count) != 0 || count != 1 ||
      operations[0].atom != DW_OP_plus_uconst)
    return std::nullopt;
  return operations[0].number;
}

}  // namespace

std::string source_name_of(std::string_view symbol) {
  std::string name = demangled(symbol);
  replace_all(name, "(anonymous namespace)::", "");
  return name;
}

std::string qualified_name_of(const Entry& entry, const Prefixes& prefixes) {
  const std::string_view name = entry.name();
  if (name.empty() || name.starts_with("_Z")) return source_name_of(name);
  const auto prefix = prefixes.find(entry.reference(DW_AT_specification).value_or(entry).identity());
  return (prefix != prefixes.end() ? prefix->second : "") + std::string(name);
}

const SourceType& TypeReader::type_of(const Entry& entry) {
  const std::optional<Entry> type = entry.reference(DW_AT_type);
  return type ? read(*type) : void_;
}

const SourceType& TypeReader::read(const Entry& entry) {
  if (depth_ == kDeepestType) return void_;
  // Until it is known, it is void to any broken entry that leads back to it.
  if (const auto [known, is_new] = known_.emplace(entry.identity(), &void_); !is_new) return *known->second;
  ++depth_;
  SourceType& type = types_.emplace_back(described_by(entry));
  --depth_;
  known_[entry.identity()] = &type;
  if (type.kind == SourceType::Kind::kRecord) incomplete_.emplace(&type, std::pair(&type, entry));
  return type;
}

SourceType TypeReader::described_by(const Entry& entry) {
  using enum SourceType::Kind;
  const auto derived = [&](SourceType::Kind kind, std::string_view keyword) {
    const SourceType& target = type_of(entry);
    const bool is_address = kind == kPointer || kind == kReference;
    return SourceType{.kind = kind,
                      .name = kind == kTypedef ? qualified_name_of(entry, prefixes_) : "",
                      .size = is_address ? kPointerBytes : target.size,
                      .target = &target,
                      .keyword = keyword,
                      .address_class = static_cast<AddressClass>(
                          entry.number(DW_AT_address_class).value_or(static_cast<uint64_t>(AddressClass::kGeneric)))};
  };
  const auto record = [&](std::string_view keyword) {
    std::string name = qualified_name_of(entry, prefixes_);
    // nvcc numbers the types that have no name.
    if (name.starts_with("__C") && parse_number<uint64_t>(std::string_view(name).substr(3))) name.clear();
    return SourceType{kRecord, std::move(name), entry.number(DW_AT_byte_size).value_or(0), nullptr, keyword};
  };
  switch (entry.tag()) {
    case DW_TAG_base_type: return base_type_from(entry);
    case DW_TAG_enumeration_type: return enum_from(entry);
    case DW_TAG_array_type: return array_from(entry);
    case DW_TAG_pointer_type: return derived(kPointer, "*");
    case DW_TAG_reference_type: return derived(kReference, "&");
    case DW_TAG_rvalue_reference_type: return derived(kReference, "&&");
    case DW_TAG_typedef: return derived(kTypedef, "");
    case DW_TAG_const_type: return derived(kQualified, "const");
    case DW_TAG_volatile_type: return derived(kQualified, "volatile");
    case DW_TAG_restrict_type: return derived(kQualified, "__restrict__");
    case DW_TAG_structure_type: return record("struct");
    case DW_TAG_class_type: return record("class");
    case DW_TAG_union_type: return record("union");
    case DW_TAG_subroutine_type: {
      SourceType function = derived(kFunction, "");
      function.size = 0;
      for (const Entry& child : entry.children()) {
        if (child.tag() == DW_TAG_formal_parameter) function.parameters.push_back(&type_of(child));
      }
      return function;
    }
    default: return {.name = std::string(entry.name())};
  }
}

SourceType TypeReader::array_from(const Entry& entry) {
  const auto array_of = [](const SourceType& element, uint64_t length) {
    uint64_t size = 0;
    if (__builtin_mul_overflow(element.size, length, &size)) size = length = 0;
    return SourceType{.kind = SourceType::Kind::kArray, .size = size, .target = &element, .length = length};
  };
  std::vector<uint64_t> lengths;
  for (const Entry& child : entry.children()) {
    if (child.tag() != DW_TAG_subrange_type || lengths.size() == kDeepestType) continue;
    const uint64_t length =
        child.number(DW_AT_count).value_or(child.number(DW_AT_upper_bound).value_or(UINT64_MAX) + 1);
    lengths.push_back(length < UINT32_MAX ? length : 0);
  }
  const SourceType* element = &type_of(entry);
  for (; lengths.size() > 1; lengths.pop_back()) element = &types_.emplace_back(array_of(*element, lengths.back()));
  return array_of(*element, lengths.empty() ? 0 : lengths.front());
}

SourceType TypeReader::enum_from(const Entry& entry) {
  const bool is_scoped = entry.own(DW_AT_enum_class).has_value();
  SourceType type{SourceType::Kind::kEnum, qualified_name_of(entry, prefixes_),
                  entry.number(DW_AT_byte_size).value_or(0), &type_of(entry), is_scoped ? "enum class" : "enum"};
  const auto outer = prefixes_.find(entry.identity());
  const std::string prefix = is_scoped ? type.name + "::" : outer != prefixes_.end() ? outer->second : "";
  for (const Entry& child : entry.children()) {
    const std::string_view name = child.name();
    type.enumerators.push_back({name.starts_with("_Z") ? source_name_of(name) : prefix + std::string(name),
                                static_cast<int64_t>(child.number(DW_AT_const_value).value_or(0))});
  }
  return type;
}

void TypeReader::finish() {
  while (!incomplete_.empty()) complete(*incomplete_.begin()->first);
}

bool TypeReader::complete(const SourceType& type) {
  const SourceType& own = type.underlying();
  if (own.kind == SourceType::Kind::kArray) return complete(*own.target);
  if (being_completed_.size() == kDeepestType) return false;
  const auto pending = incomplete_.extract(&own);
  if (pending.empty()) return !being_completed_.contains(&own);
  const auto& [record, entry] = pending.mapped();
  being_completed_.insert(record);
  for (const Entry& child : entry.children()) {
    const bool is_static = child.own(DW_AT_declaration) || child.own(DW_AT_external);
    if ((child.tag() != DW_TAG_member && child.tag() != DW_TAG_inheritance) || is_static) continue;
    SourceType::Member member = member_from(child);
    const bool fits =
        member.offset.value_or(0) <= record->size && (member.bit_width != 0 || member.type->size <= record->size);
    const bool is_padding = member.name.empty() && member.bit_width != 0;
    if (fits && !is_padding && complete(*member.type)) record->members.push_back(std::move(member));
  }
  being_completed_.erase(record);
  return true;
}

SourceType::Member TypeReader::member_from(const Entry& entry) {
  SourceType::Member member{std::string(entry.name()), &type_of(entry), member_offset_of(entry)};
  // nvcc describes a base as a member, whose name says whether it is virtual.
  member.is_base =
      entry.tag() == DW_TAG_inheritance ||
      ((member.name.starts_with("__b_") || member.name.starts_with("__v_")) && !entry.own(DW_AT_decl_line));
  if (member.is_base) member.name.clear();
  const uint64_t width = entry.number(DW_AT_bit_size).value_or(0);
  if (width == 0 || width > 64 || !member.offset) return member;
  uint64_t first = 8 * *member.offset + entry.number(DW_AT_data_bit_offset).value_or(0);
  // DWARF 2 counts from the most significant bit of the field's storage unit.
  if (const auto from_top = entry.number(DW_AT_bit_offset))
    first += 8 * entry.number(DW_AT_byte_size).value_or(member.type->size) - *from_top - width;
  member.offset = first / 8;
  member.first_bit = first % 8;
  member.bit_width = static_cast<uint8_t>(width);
  return member;
}

}  // namespace ptxrun::dwarf
