#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxrun::capture {

/// Runs `command` with the case as its last word, on this process's terminal, and waits for it. Meanwhile Ctrl-C is for
/// it alone. Throws CannotRunHere.
void run_debugger(std::vector<std::string> command, const std::filesystem::path& case_file);

/// Is removed with all that it holds.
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

}  // namespace ptxrun::capture
