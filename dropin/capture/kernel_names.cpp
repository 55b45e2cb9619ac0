#include "dropin/capture/kernel_names.h"

#include <cctype>

#include "support/source_names.h"

namespace ptxrun::capture {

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
