#include "interp/dwarf/source_type.h"

#include <fmt/format.h>

#include <algorithm>

namespace ptxrun::dwarf {
namespace {

using TypeKind = SourceType::Kind;

std::string spelled(const SourceType& type, const std::string& declarator, bool is_defined, const std::string& indent);

std::string enumerators_of(const SourceType& type) {
  std::string text;
  int64_t next = 0;
  for (const auto& [name, value] : type.enumerators) {
    text += (text.empty() ? "" : ", ") + name + (value != next ? fmt::format(" = {}", value) : "");
    next = static_cast<int64_t>(static_cast<uint64_t>(value) + 1);
  }
  return '{' + text + '}';
}

std::string members_of(const SourceType& type, const std::string& indent) {
  const std::string inner = indent + "    ";
  std::string bases;
  std::string lines;
  for (const SourceType::Member& member : type.members) {
    if (member.is_base) {
      bases += fmt::format("{} public {}", bases.empty() ? ":" : ",", declaration_of(*member.type));
    } else {
      lines += fmt::format("{}{}{};\n", inner, spelled(*member.type, member.name, member.name.empty(), inner),
                           member.bit_width != 0 ? fmt::format(" : {}", member.bit_width) : "");
    }
  }
  if (lines.empty()) lines = inner + (type.size == 0 ? "<incomplete type>\n" : "<no data fields>\n");
  return fmt::format("{}{}{{\n{}{}}}", bases, bases.empty() ? "" : " ", lines, indent);
}

/// For a type that is not derived from another.
std::string specifier_of(const SourceType& type, bool is_defined, const std::string& indent) {
  if (type.kind != TypeKind::kRecord && type.kind != TypeKind::kEnum) return type.name.empty() ? "void" : type.name;
  if (!is_defined) return type.name.empty() ? fmt::format("{} {{...}}", type.keyword) : type.name;
  return fmt::format("{} {}{}{}", type.keyword, type.name, type.name.empty() ? "" : " ",
                     type.kind == TypeKind::kEnum ? enumerators_of(type) : members_of(type, indent));
}

std::string spelled(const SourceType& type, const std::string& declarator, bool is_defined, const std::string& indent) {
  const auto with = [&](const std::string& longer) { return spelled(*type.target, longer, is_defined, indent); };
  const std::string spaced = declarator.empty() ? "" : ' ' + declarator;
  const std::string tight =
      declarator.starts_with('*') || declarator.starts_with('&') ? '(' + declarator + ')' : declarator;
  switch (type.kind) {
    case TypeKind::kPointer:
    case TypeKind::kReference: return with(std::string(type.keyword) + declarator);
    case TypeKind::kArray:
      return with(fmt::format("{}[{}]", tight, type.length != 0 ? std::to_string(type.length) : ""));
    case TypeKind::kFunction: {
      std::string list;
      for (const SourceType* parameter : type.parameters)
        list += (list.empty() ? "" : ", ") + declaration_of(*parameter);
      return with(fmt::format("{}({})", tight, list.empty() ? "void" : list));
    }
    case TypeKind::kQualified: {
      const SourceType* inner = type.target;
      while (inner->kind == TypeKind::kQualified || (is_defined && inner->kind == TypeKind::kTypedef))
        inner = inner->target;
      if (inner->kind != TypeKind::kPointer) return fmt::format("{} {}", type.keyword, with(declarator));
      return with(fmt::format(" {}{}", type.keyword, declarator.starts_with(' ') ? declarator : spaced));
    }
    case TypeKind::kTypedef: return is_defined ? with(declarator) : type.name + spaced;
    default: return specifier_of(type, is_defined, indent) + spaced;
  }
}

}  // namespace

const SourceType& SourceType::underlying() const {
  return kind == Kind::kTypedef || kind == Kind::kQualified ? target->underlying() : *this;
}

std::optional<SourceType::Member> SourceType::member_named(std::string_view wanted) const {
  const std::vector<Member>& all = underlying().members;
  if (const auto own = std::ranges::find(all, wanted, &Member::name); own != all.end()) return *own;
  // An anonymous member's names are the record's own, so they hide those of the bases, which come first.
  for (size_t i = all.size(); i-- > 0;) {
    std::optional<Member> inner = all[i].name.empty() ? all[i].type->member_named(wanted) : std::nullopt;
    if (!inner) continue;
    inner->offset = inner->offset && all[i].offset ? std::optional(*inner->offset + *all[i].offset) : std::nullopt;
    return inner;
  }
  return std::nullopt;
}

std::string declaration_of(const SourceType& type, const std::string& declarator) {
  return spelled(type, declarator, false, "");
}

std::string definition_of(const SourceType& type, const std::string& declarator) {
  return spelled(type, declarator, true, "");
}

}  // namespace ptxrun::dwarf
