#pragma once

#include <regex.h>

#include <cstdint>
#include <optional>
#include <string>

namespace ptxrun::capture {

/// Which of a process's launches are wanted: of the kernels that match, all but the first `skip`, up to `most`.
class LaunchChoice {
 public:
  /// `pattern` is a POSIX extended regular expression. Throws BadInput.
  explicit LaunchChoice(const std::string& pattern, uint64_t skip = 0, std::optional<uint64_t> most = {});
  ~LaunchChoice() { regfree(&pattern_); }
  LaunchChoice(const LaunchChoice&) = delete;
  LaunchChoice& operator=(const LaunchChoice&) = delete;

  /// Call it once for each launch. The pattern is looked for in the mangled, the demangled and the short name.
  bool takes(const std::string& kernel);

 private:
  regex_t pattern_{};
  uint64_t skip_;
  std::optional<uint64_t> most_;
  uint64_t matched_ = 0;
};

}  // namespace ptxrun::capture
