#include "support/source_names.h"

#include <fmt/format.h>

#include <set>

#include "support/demangle.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

/// nvcc's separate compilation calls a static kernel `__nv_static_LENGTH_FILE_NAME`.
std::string_view without_file(std::string_view kernel) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!kernel.starts_with(kPrefix)) return kernel;
  const auto [digits, rest] = split_once(kernel.substr(kPrefix.size()), '_');
  const auto length = parse_number<size_t>(digits);
  return length && *length < rest.size() ? rest.substr(*length + 1) : kernel;
}

std::string without_spaces(std::string_view text) {
  std::string rest(text);
  std::erase(rest, ' ');
  return rest;
}

/// This also drops ABI tags, in which Numba puts its flags.
std::string without_template_arguments(std::string_view name) {
  std::string rest;
  int depth = 0;
  for (const char each : name) {
    if (each == '<' || each == '[') ++depth;
    if (depth == 0) rest += each;
    if (each == '>' || each == ']') --depth;
  }
  return rest;
}

enum class Match : uint8_t { kNone, kInNamespace, kQualified, kSymbol };

Match match_of(std::string_view name, std::string_view symbol) {
  if (name.empty() || name == symbol) return Match::kSymbol;
  const std::string wanted = without_spaces(name);
  const std::string signature = demangled(symbol);
  const std::string_view qualified = qualified_name_in(signature);
  const std::string_view with_parameters(qualified.begin(), std::string_view(signature).end());
  Match best = Match::kNone;
  for (const std::string& spelling :
       {without_spaces(signature), without_spaces(with_parameters), without_spaces(qualified),
        without_spaces(without_template_arguments(qualified))}) {
    if (spelling == wanted) return Match::kQualified;
    if (spelling.ends_with("::" + wanted)) best = Match::kInNamespace;
  }
  return best;
}

std::string list_of_symbols(std::span<const std::string_view> symbols) {
  const bool has_mangled = std::ranges::any_of(symbols, [](auto symbol) { return demangled(symbol) != symbol; });
  std::string list;
  for (const std::string_view symbol : symbols) {
    list += fmt::format("{}{}", has_mangled ? "\n  " : list.empty() ? " " : ", ", symbol);
    if (const std::string plain = demangled(symbol); plain != symbol) list += ", which is " + plain;
  }
  return list;
}

}  // namespace

std::string demangled(std::string_view symbol) {
  std::string name = demangle(std::string(without_file(symbol)));
  // nvcc puts a static function or variable in a namespace that is named after its file.
  for (size_t at = name.find("_INTERNAL_"); at != std::string::npos; at = name.find("_INTERNAL_", at + 1)) {
    const size_t end = name.find_first_of(":(<, ", at);
    if ((at == 0 || contains("(<: ", name.substr(at - 1, 1))) && end != std::string::npos && name[end] == ':')
      name.erase(at, end + 2 - at);
  }
  return name;
}

std::string_view qualified_name_in(std::string_view signature) {
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < signature.size(); ++at) {
    if (signature[at] == '(' && depth == 0 && !signature.substr(at).starts_with("(anonymous"))
      return signature.substr(start, at - start);
    depth += contains("<({", signature.substr(at, 1)) ? 1 : contains(">)}", signature.substr(at, 1)) ? -1 : 0;
    if (signature[at] == ' ' && depth == 0) start = at + 1;
  }
  return signature;
}

std::string base_name(std::string_view symbol) {
  const std::string signature = demangled(symbol);
  const std::string_view name = qualified_name_in(signature);
  return std::string(name.substr(0, name.find_first_of("<[", 1)));
}

std::string display_name(std::string_view symbol) {
  constexpr size_t kLongest = 80;
  std::string signature = demangled(symbol);
  if (signature == symbol) return signature;
  const std::string_view name = qualified_name_in(signature);
  if (name.ends_with("}::operator")) return "a lambda in " + base_name(symbol).substr(0, name.find("::{"));
  // Numba puts its flags in ABI tags.
  if (contains(name, "[abi:")) return base_name(symbol);
  return name.size() <= kLongest || !contains(name, "<") ? std::string(name) : base_name(symbol) + "<...>";
}

std::string display_signature(std::string_view symbol) {
  constexpr size_t kLongest = 100;
  std::string name = display_name(symbol);
  const std::string signature = demangled(symbol);
  const std::string_view qualified = qualified_name_in(signature);
  const std::string_view whole(qualified.begin(), std::string_view(signature).end());
  return name == qualified && whole.size() <= kLongest ? std::string(whole) : name;
}

std::vector<std::string_view> symbols_named(std::string_view name, std::span<const std::string_view> symbols) {
  std::vector<std::string_view> found;
  std::set<std::string_view> seen;
  Match best = Match::kInNamespace;
  for (const std::string_view symbol : symbols) {
    const Match match = match_of(name, symbol);
    if (match > best) found.clear();
    best = std::max(best, match);
    if (match == best && seen.insert(symbol).second) found.push_back(symbol);
  }
  return found;
}

std::string_view choose_symbol(std::string_view name, std::span<const std::string_view> symbols,
                               std::string_view kind) {
  const std::vector<std::string_view> found = symbols_named(name, symbols);
  if (found.size() == 1) return found.front();
  if (symbols.empty()) throw BadInput(fmt::format("there is no {}", kind));
  if (!name.empty() && !found.empty())
    throw BadInput(fmt::format("'{}' names {} {}s:{}", name, found.size(), kind, list_of_symbols(found)));
  const std::string problem = !name.empty()      ? fmt::format("there is no {} '{}'", kind, name)
                              : kind == "kernel" ? "choose a kernel with --kernel"
                                                 : fmt::format("name a {}", kind);
  throw BadInput(fmt::format("{}; the {}s are:{}", problem, kind, list_of_symbols(symbols_named("", symbols))));
}

}  // namespace ptxrun
