#include "dropin/capture/kernel_names.h"

#include <cctype>

#include "support/demangle.h"
#include "support/text.h"

namespace ptxrun::capture {

namespace {

/// nvcc's separate compilation calls a static kernel `__nv_static_LENGTH_FILE_NAME`.
std::string_view without_file(std::string_view kernel) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!kernel.starts_with(kPrefix)) return kernel;
  const auto [digits, rest] = split_once(kernel.substr(kPrefix.size()), '_');
  const auto length = parse_number<size_t>(digits);
  return length && *length < rest.size() ? rest.substr(*length + 1) : kernel;
}

}  // namespace

std::string demangled(std::string_view kernel) { return demangle(std::string(without_file(kernel))); }

std::string short_name_of(std::string_view kernel) {
  constexpr size_t kLongest = 48;
  std::string name;
  int depth = 0;
  for (const char c : demangled(kernel)) {
    depth += c == '<' || c == '(' ? 1 : c == '>' || c == ')' ? -1 : 0;
    if (depth != 0) continue;
    if (c == ':' || c == ' ') name.clear();
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_') name += c;
  }
  return name.empty() ? "kernel" : name.substr(0, kLongest);
}

}  // namespace ptxrun::capture
