// Findings that need no more attention. docs/reference/formats.md describes the file.
#pragma once

#include <regex>

#include "fuzz/finding.h"

namespace ptxrun::fuzz {

/// The bugs from the files of --known.
class KnownBugs {
 public:
  /// Throws BadInput.
  void read(const std::filesystem::path& path);
  /// The name of the first bug that matches; empty if none does. A regression matches only a bug that is marked as one.
  std::string name_of(const Finding& finding) const;

 private:
  struct Bug {
    std::string name;
    std::string signature;
    std::vector<std::regex> patterns;
    bool is_regression = false;
  };

  std::vector<Bug> bugs_;
};

}  // namespace ptxrun::fuzz
