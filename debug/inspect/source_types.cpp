#include "debug/inspect/source_types.h"

#include <fmt/format.h>

#include "interp/dwarf/declarations.h"
#include "interp/ir/source_declarations.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using dwarf::SourceType;

// Values point to these in every process of the debugger, so they exist before any fork.
const auto kBuiltInTypes = std::to_array<SourceType>({
    {SourceType::Kind::kUnsigned, "unsigned int", 4},
    {SourceType::Kind::kVoid, "void"},
    {.kind = SourceType::Kind::kSigned, .name = "char", .size = 1, .is_character = true},
    {.kind = SourceType::Kind::kUnsigned, .name = "unsigned char", .size = 1, .is_character = true},
    {SourceType::Kind::kBool, "bool", 1},
    {SourceType::Kind::kSigned, "short", 2},
    {SourceType::Kind::kUnsigned, "unsigned short", 2},
    {SourceType::Kind::kSigned, "int", 4},
    {SourceType::Kind::kSigned, "long", 8},
    {SourceType::Kind::kUnsigned, "unsigned long", 8},
    {SourceType::Kind::kFloat, "float", 4},
    {SourceType::Kind::kFloat, "double", 8},
});
const SourceType kUint3 = {
    .kind = SourceType::Kind::kRecord,
    .name = "uint3",
    .size = 12,
    .keyword = "struct",
    .members = {{"x", kBuiltInTypes.data(), 0}, {"y", kBuiltInTypes.data(), 4}, {"z", kBuiltInTypes.data(), 8}}};

/// CUDA declares these numbers as structures.
constexpr auto kNumberRecords = std::to_array<std::pair<std::string_view, Type>>({
    {"__half", Type::kF16},
    {"__nv_bfloat16", Type::kBf16},
    {"__nv_fp8_e4m3", Type::kE4m3},
    {"__nv_fp8_e5m2", Type::kE5m2},
});

const SourceType* built_in_type(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltInTypes, name, &SourceType::name);
  return found != kBuiltInTypes.end() ? found : nullptr;
}

/// The type of PTX that holds one value of a type that is no typedef.
std::optional<Type> scalar_for(const SourceType& type) {
  using enum SourceType::Kind;
  if (!std::has_single_bit(type.size) || type.size > sizeof(Uint128)) return std::nullopt;
  const auto bits = static_cast<uint32_t>(8 * type.size);
  const auto integer = [&](bool is_signed) {
    return bits == 128 ? Type::kB128
                       : isa::type_with(is_signed ? isa::TypeKind::kSigned : isa::TypeKind::kUnsigned, bits);
  };
  switch (type.kind) {
    case kSigned: return integer(true);
    case kBool:
    case kUnsigned:
    case kPointer:
    case kReference: return integer(false);
    case kFloat:
      if (bits == 8 || bits == 128) return integer(false);
      return contains(type.name, "bf") ? Type::kBf16 : float_with(bits);
    case kEnum:
      // nvcc does not say what an enumeration's underlying type is.
      if (type.target->kind != kVoid) return integer(type.target->underlying().kind == kSigned);
      return integer(std::ranges::any_of(type.enumerators, [](const auto& each) { return each.value < 0; }) ||
                     (bits >= 32 && std::ranges::all_of(type.enumerators, [&](const auto& each) {
                        return each.value >> (std::min(bits, 64U) - 1) == 0;
                      })));
    case kRecord: {
      const auto* found = std::ranges::find(kNumberRecords, type.name, &decltype(kNumberRecords)::value_type::first);
      return found != kNumberRecords.end() && isa::bits_of(found->second) == bits ? std::optional(found->second)
                                                                                  : std::nullopt;
    }
    default: return std::nullopt;
  }
}

ValueType base_for(const SourceType& type) {
  const SourceType* leaf = &type.underlying();
  while (leaf->kind == SourceType::Kind::kArray) leaf = &leaf->target->underlying();
  const std::optional<Type> scalar = scalar_for(*leaf);
  return {.scalar = scalar.value_or(Type::kB8), .components = scalar ? 1U : 0U, .source = &type};
}

std::string without_blanks(std::string_view text) {
  std::string rest(text);
  std::erase(rest, ' ');
  return rest;
}

}  // namespace

ValueType type_of(const SourceType& type) {
  const SourceType& own = type.underlying();
  const bool is_address = own.kind == SourceType::Kind::kPointer || own.kind == SourceType::Kind::kReference;
  ValueType made = base_for(is_address || own.kind == SourceType::Kind::kArray ? *own.target : type);
  made.declared = &type;
  if (own.kind == SourceType::Kind::kArray) made.length = own.length;
  if (!is_address) return made;
  made.indirections = 1;
  made.space = own.address_class == dwarf::AddressClass::kShared  ? Space::kShared
               : own.address_class == dwarf::AddressClass::kLocal ? Space::kLocal
               : own.address_class == dwarf::AddressClass::kConst ? Space::kConst
                                                                  : Space::kGeneric;
  return made;
}

ValueType as_base(const ValueType& type) { return type.declared != nullptr ? base_for(*type.declared) : type; }

const SourceType* underlying(const ValueType& type) {
  return type.declared != nullptr ? &type.declared->underlying() : nullptr;
}

bool is_reference(const ValueType& type) {
  return type.declared != nullptr && underlying(type)->kind == SourceType::Kind::kReference;
}

std::string source_name(const ValueType& type, bool is_defined) {
  const auto spell = is_defined ? dwarf::definition_of : dwarf::declaration_of;
  if (type.declared != nullptr) return spell(*type.declared, "");
  return spell(*type.source,
               std::string(type.indirections, '*') + (type.length ? fmt::format("[{}]", *type.length) : ""));
}

const SourceType* c_type_of(Type type) {
  if (type == Type::kPred) return built_in_type("bool");
  const auto* found = std::ranges::find(kBuiltInTypes, std::optional(type), scalar_for);
  return found != kBuiltInTypes.end() ? found : nullptr;
}

Value in_c_type(Value value) {
  if (value.type.source != nullptr || !value.type.is_scalar()) return value;
  if (const SourceType* const type = c_type_of(value.type.scalar)) value.type = type_of(*type);
  return value;
}

Value as_uint3(const Value& vector) {
  Value record{type_of(kUint3)};
  for (const Value& part : vector.parts) {
    for (const std::byte each : bytes_holding(static_cast<uint32_t>(part.bits))) record.held.emplace_back(each);
  }
  return record;
}

const SourceType* source_type_named(std::string_view name, const ir::Module& module) {
  if (const SourceType* const own = built_in_type(name)) return own;
  const std::string wanted = without_blanks(name);
  const SourceType* best = nullptr;
  std::pair<bool, bool> best_rank;
  bool is_ambiguous = false;
  for (const SourceType& type : ir::declarations_of(module)->types()) {
    const std::string own = without_blanks(type.name);
    // nvcc leaves the namespaces out of most names.
    if (own.empty() || (own != wanted && !own.ends_with("::" + wanted) && !wanted.ends_with("::" + own))) continue;
    const std::pair rank(type.size != 0, own == wanted);
    if (best == nullptr || rank > best_rank) {
      std::tie(best, best_rank, is_ambiguous) = std::tuple(&type, rank, false);
    } else if (rank == best_rank && dwarf::definition_of(type) != dwarf::definition_of(*best)) {
      is_ambiguous = true;
    }
  }
  if (is_ambiguous) throw BadInput(fmt::format("the source has several types called '{}'", name));
  return best;
}

}  // namespace ptxrun::debug
