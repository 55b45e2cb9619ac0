#pragma once

#include <algorithm>
#include <string_view>

namespace ptxrun {

/// Calls `visit(offset)` for each character that is outside comments and strings.
template <class Visit>
void for_each_code_character(std::string_view text, const Visit& visit) {
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::string_view end = rest.starts_with("//")   ? "\n"
                                 : rest.starts_with("/*") ? "*/"
                                 : rest[0] == '"'         ? "\""
                                                          : "";
    if (end.empty()) {
      visit(at++);
    } else {
      at = std::min(text.find(end, at + end.size()), text.size()) + end.size();
    }
  }
}

}  // namespace ptxrun
