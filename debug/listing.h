#pragma once

#include <filesystem>
#include <map>

#include "debug/locations.h"

namespace ptxrun::debug {

/// The text of a program's PTX and source files, and where `list` is in it.
class Listing {
 public:
  Listing(const ir::Program& program, const Places& places) : program_(program), places_(places) {}

  /// Where the file is now, which need not be where it was compiled.
  std::optional<std::filesystem::path> path_of(std::string_view file) const;
  /// Nothing if the file cannot be read, or is shorter.
  std::optional<std::string_view> text_of(Line line);

  // These give numbered lines, and throw BadInput.
  std::string around(Line line);
  std::string from(Line first);
  std::string between(Line first, uint32_t last);
  /// What follows or precedes the last listing; at first, the lines around `here`.
  std::string more(Direction direction, Line here);

  /// Makes the next listing start from the current line.
  void forget_position() { first_.reset(); }
  std::optional<std::string_view> listed_file() const { return first_ ? std::optional(first_->file) : std::nullopt; }

  uint32_t length = 10;
  /// The files that PTX has been written to for an editor, by its name.
  std::map<std::string, std::filesystem::path, std::less<>> ptx_files;

 private:
  const std::vector<std::string>* lines_of(std::string_view file);

  const ir::Program& program_;
  const Places& places_;
  std::map<std::string_view, std::vector<std::string>> ptx_lines_;
  std::optional<Line> first_;
  uint32_t last_ = 0;
};

}  // namespace ptxrun::debug
