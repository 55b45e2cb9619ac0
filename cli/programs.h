// Starting the user's program, for `exec` and `diff`.
#pragma once

#include <csignal>
#include <filesystem>

#include "support/child_process.h"

namespace ptxrun::cli {

/// As a shell finds it. Throws BadInput.
std::filesystem::path find_program(const std::string& name);
/// A file of lib/ptxrun. Throws CannotRunHere.
std::filesystem::path own_library(std::string_view name);

void set_variable(const char* name, const std::string& value);
/// Adds an item to the colon-separated list in an environment variable, or moves it if an outer `exec` has added it.
void add_to_list(const char* name, const std::string& item, bool at_end = false);
/// Has the loader of each new process call this library; see rtld-audit(7).
void add_auditor(const std::filesystem::path& library);

/// Throws BadInput.
[[noreturn]] void replace_process(const std::filesystem::path& program, std::vector<std::string> words);

/// The program as a child, to which signals are forwarded. They no longer end this process.
class RunningProgram {
 public:
  /// `prepare` runs in the child. Throws BadInput if the program cannot be run, or CannotRunHere.
  RunningProgram(
      const std::filesystem::path& program, const std::vector<std::string>& words,
      const std::function<void()>& prepare = [] {});

  /// Returns sooner if a child ends or a signal comes.
  void wait_for(Seconds limit);
  /// As waitpid gives it; nothing while the program runs.
  std::optional<int> status() const { return status_; }
  /// Whether a signal has come since the program ended.
  bool is_interrupted() const { return is_interrupted_; }

  /// Whether this process has had a signal that usually ends one.
  bool was_asked_to_end() const { return was_asked_to_end_; }
  /// Returns status().
  int wait();

 private:
  sigset_t awaited_{};
  pid_t child_ = 0;
  std::optional<int> status_;
  bool is_interrupted_ = false;
  bool was_asked_to_end_ = false;
};

/// Returns the exit status in what waitpid gave. A signal that killed the program is raised here too.
int share_fate(int status);

}  // namespace ptxrun::cli
