#pragma once

#include <filesystem>

#include "dropin/capture/snapshot.h"

namespace ptxrun::capture {

/// Cases, and in `data/` the files that they share. Other processes may be adding to it too.
class CaseFolder {
 public:
  /// Throws BadInput.
  explicit CaseFolder(std::filesystem::path path);

  /// Writes NNNN-kernel.toml under a new number, with `title` as its first comment. Throws BadInput.
  std::filesystem::path add(const Snapshot& snapshot, std::string_view title,
                            std::optional<isa::CompilerRelease> compiler = {});

 private:
  std::string store(std::string_view content, const std::filesystem::path& extension) const;

  std::filesystem::path path_;
  uint64_t last_number_ = 0;
};

}  // namespace ptxrun::capture
