#include "fuzz/generate/body.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace ptxrun::fuzz {
namespace {

std::string_view prefix_of(Type declared) {
  switch (declared) {
    case Type::kPred: return "%p";
    case Type::kB8: return "%c";
    case Type::kB16: return "%h";
    case Type::kB32: return "%r";
    case Type::kB64: return "%rd";
    default: return "%q";
  }
}

}  // namespace

std::string braced(const Operands& elements) { return fmt::format("{{{}}}", fmt::join(elements, ", ")); }

std::string address(std::string_view base, int64_t offset) {
  return offset == 0 ? fmt::format("[{}]", base) : fmt::format("[{}+{}]", base, offset);
}

std::string typed(std::string_view mnemonic, Type type) { return fmt::format("{}.{}", mnemonic, isa::name_of(type)); }

std::string vector_suffix(uint32_t count) { return count > 1 ? fmt::format(".v{}", count) : ""; }

Type bits_type(Type type) {
  return type == Type::kPred ? type : isa::type_with(isa::TypeKind::kBits, std::max(isa::bits_of(type), 8U));
}

void Body::emit(std::string_view mnemonic, const Operands& operands) {
  line(fmt::format("{}{}{};", mnemonic, operands.empty() ? "" : " ", fmt::join(operands, ", ")));
}

void Body::line(std::string_view text) { (at_start_ ? start_ : statements_).append("  ").append(text).append("\n"); }

std::string Body::new_label() { return fmt::format("L{}", labels_++); }

void Body::place_label(std::string_view label) { (at_start_ ? start_ : statements_).append(label).append(":\n"); }

void Body::declare(std::string_view declaration) { declarations_ += fmt::format("  {};\n", declaration); }

std::string Body::temporary(Type type, uint32_t components) {
  const Type declared = bits_type(type);
  if (components == 1) return fmt::format("{}{}", prefix_of(declared), registers_[declared]++);
  std::string name = fmt::format("%v{}", declared_++);
  declare(fmt::format(".reg .v{} .{} {}", components, isa::name_of(declared), name));
  return name;
}

std::string Body::typed_register(Type type) {
  std::string name = fmt::format("%t{}", declared_++);
  declare(fmt::format(".reg .{} {}", isa::name_of(type), name));
  return name;
}

std::string Body::compute(std::string_view mnemonic, Type type, Operands sources) {
  sources.insert(sources.begin(), temporary(type));
  emit(mnemonic, sources);
  return sources.front();
}

std::string Body::once(const std::string& key, const std::function<std::string()>& make) {
  if (!made_once_.contains(key)) {
    const bool was_at_start = std::exchange(at_start_, true);
    made_once_.emplace(key, make());
    at_start_ = was_at_start;
  }
  return made_once_.at(key);
}

std::string Body::text() const {
  std::string text = "{\n";
  for (const auto& [type, count] : registers_)
    text += fmt::format("  .reg .{} {}<{}>;\n", isa::name_of(type), prefix_of(type), count);
  return text + declarations_ + start_ + statements_ + "}\n";
}

}  // namespace ptxrun::fuzz
