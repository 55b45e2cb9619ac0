#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxrun::capture {

/// Tells the debugger which launch it has, as in "launch 3 of app: scale<<<(1,1,1), (32,1,1)>>>".
constexpr const char* kDebuggedLaunchVariable = "PTXRUN_DEBUGGED_LAUNCH";
/// Names a file with whatever the last launch's debugger wrote there. A debugger detaches by removing it.
constexpr const char* kDebuggerNotesVariable = "PTXRUN_DEBUGGER_NOTES";

/// Starts a debugger for one launch after another.
class Debugger {
 public:
  /// With no command, it is not attached.
  explicit Debugger(std::vector<std::string> command) : command_(std::move(command)) {}

  bool is_attached() const { return !command_.empty(); }
  /// Runs the command with the case as its last word, on this process's terminal, and waits for it. Meanwhile Ctrl-C is
  /// for it alone. Throws CannotRunHere.
  void debug(const std::filesystem::path& case_file, const std::string& launch);

 private:
  std::vector<std::string> command_;
  std::string notes_;
};

}  // namespace ptxrun::capture
