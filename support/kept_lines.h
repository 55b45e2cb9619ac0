// ptxas blanks the debug directives in the copy of the PTX that it leaves in a cubin, but only those that start a line.
// An empty comment before each keeps it, and changes nothing else. The auditor includes this, so nothing here may need
// libstdc++'s code.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace ptxrun {

constexpr std::string_view kKeepMark = "/**/";

/// Passes the text to `write` in parts, with a mark before each debug directive. The result is at most twice as long.
void mark_lines_to_keep(std::string_view ptx, const auto& write) {
  constexpr std::array<std::string_view, 6> kDirectives = {".loc", ".file", ".b8", ".b16", ".b32", ".b64"};
  const auto take = [&ptx](size_t size) {
    const std::string_view part(ptx.begin(), std::min(size, ptx.size()));
    ptx.remove_prefix(part.size());
    return part;
  };
  // The copy loses the comments that tell ir::LineTracker to pass over a `.loc` in inline assembly.
  bool is_in_assembly = false;
  // A mark would end a comment of several lines.
  for (bool is_in_comment = false; !ptx.empty();) {
    write(take(ptx.find_first_not_of(" \t\r\n")));
    const std::string_view line = take(ptx.find('\n'));
    const std::string_view word(line.begin(), std::min(line.find_first_of(" \t"), line.size()));
    if (line.starts_with("// begin inline asm") || line.starts_with("// end inline asm"))
      is_in_assembly = line[3] == 'b';
    if (!is_in_comment && !is_in_assembly && word.size() < line.size() && std::ranges::count(kDirectives, word) != 0)
      write(kKeepMark);
    write(line);
    const size_t opened = line.rfind("/*");
    if (line.find("*/") != line.npos) is_in_comment = false;
    if (opened != line.npos && line.find("*/", opened + 2) == line.npos) is_in_comment = true;
  }
}

}  // namespace ptxrun
