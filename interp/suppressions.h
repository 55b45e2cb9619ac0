// Lists of findings that are not to fail a run. docs/reference/formats.md describes their files.
#pragma once

#include <filesystem>

#include "interp/finding.h"

namespace ptxrun::sanitize {

/// It matches the findings that all of its patterns match. An empty pattern is left out.
struct Suppression {
  std::string kind;
  std::string kernel = {};
  std::string function = {};
  std::string file = {};
  uint32_t line = 0;
  std::string origin = {};  ///< The file and line that it was read from.

  bool matches(const Finding& finding) const;
  /// Such as `kind = "race"`, one for each key that it has.
  std::vector<std::string> settings() const;
};

class Suppressions {
 public:
  /// Adds a file's entries. Throws BadInput.
  void read(const std::filesystem::path& path);
  const std::vector<Suppression>& entries() const { return entries_; }
  /// The content of a file with the same entries.
  std::string text() const;

  /// Sets its `suppressions`.
  Finding applied_to(Finding finding) const;

 private:
  std::vector<Suppression> entries_;
};

/// Throws BadInput unless add_suppressions() could write this file.
void check_suppressions_can_be_added(const std::filesystem::path& path);
/// Appends entries for the findings that the file does not match yet, and returns how many. Throws BadInput.
size_t add_suppressions(const std::filesystem::path& path, std::span<const Finding> findings);

}  // namespace ptxrun::sanitize
