#include "interp/launch/inputs/source_types.h"

#include <array>

#include "support/text.h"

namespace ptxrun {
namespace {

int nesting_change(char mark) { return contains("(<[{", {&mark, 1}) ? 1 : contains(")>]}", {&mark, 1}) ? -1 : 0; }

std::vector<std::string> items_of_list(std::string_view list) {
  std::vector<std::string> items;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size()) depth += nesting_change(list[at]);
    if (at < list.size() && (list[at] != ',' || depth != 0)) continue;
    if (const std::string_view item = trim(list.substr(start, at - start)); !item.empty()) items.emplace_back(item);
    start = at + 1;
  }
  return items;
}

}  // namespace

size_t parameter_list_in(std::string_view signature) {
  int depth = 0;
  for (size_t at = signature.size(); signature.ends_with(')') && at-- > 0;) {
    depth += static_cast<int>(signature[at] == ')') - static_cast<int>(signature[at] == '(');
    if (depth == 0) return at;
  }
  return signature.size();
}

std::vector<std::string> parameter_types_in(std::string_view signature) {
  const size_t list = parameter_list_in(signature);
  if (list == signature.size()) return {};
  return items_of_list(signature.substr(list + 1, signature.size() - list - 2));
}

std::vector<std::string> template_arguments_in(std::string_view signature) {
  const std::string_view arguments = split_once(signature, '<').second;
  return items_of_list(arguments.substr(0, arguments.rfind('>')));
}

std::optional<isa::Type> element_type_of(std::string_view source_type) {
  // As the demangler spells them, and as the names of vectors begin.
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, std::string_view>>({{"float", "f32"},
                                                                                        {"double", "f64"},
                                                                                        {"__half", "f16"},
                                                                                        {"__nv_bfloat16", "bf16"},
                                                                                        {"bool", "u8"},
                                                                                        {"char", "s8"},
                                                                                        {"signed char", "s8"},
                                                                                        {"unsigned char", "u8"},
                                                                                        {"uchar", "u8"},
                                                                                        {"short", "s16"},
                                                                                        {"unsigned short", "u16"},
                                                                                        {"ushort", "u16"},
                                                                                        {"int", "s32"},
                                                                                        {"unsigned int", "u32"},
                                                                                        {"uint", "u32"},
                                                                                        {"long", "s64"},
                                                                                        {"unsigned long", "u64"},
                                                                                        {"ulong", "u64"},
                                                                                        {"long long", "s64"},
                                                                                        {"longlong", "s64"},
                                                                                        {"unsigned long long", "u64"},
                                                                                        {"ulonglong", "u64"}});
  constexpr std::string_view kConstReference = " const&";
  if (source_type.ends_with(kConstReference)) source_type.remove_suffix(kConstReference.size());
  for (const auto& [name, type] : kTypes) {
    if (source_type.starts_with(name) && is_one_of(source_type.substr(name.size()), {"", "1", "2", "3", "4"}))
      return isa::type_named(type);
  }
  return std::nullopt;
}

}  // namespace ptxrun
