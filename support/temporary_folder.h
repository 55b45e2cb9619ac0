#pragma once

#include <filesystem>

namespace ptxrun {

/// A new, empty folder, which is removed with its contents when this object dies.
class TemporaryFolder {
 public:
  /// Throws CannotRunHere.
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ptxrun
