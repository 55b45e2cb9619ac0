#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxrun {

/// One file of PTX. The syntax tree and the IR refer to parts of it by views of its text, so it never moves.
class Source {
 public:
  struct Position {
    uint32_t line = 1;
    uint32_t column = 1;
  };

  Source(std::string name, std::string text);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  const std::string& name() const { return name_; }
  /// The text less any byte-order mark and trailing NULs.
  std::string_view text() const { return text_; }

  /// Where `part`, a view of text(), begins.
  Position position_of(std::string_view part) const;
  /// The whole line on which `part` begins, without its ending.
  std::string_view line_of(std::string_view part) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<size_t> line_starts_;
};

}  // namespace ptxrun
