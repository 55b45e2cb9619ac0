#pragma once

#include <unistd.h>

#include <chrono>

#include "crosscheck/agent/kernels.h"
#include "crosscheck/spool.h"
#include "dropin/capture/launch_choice.h"

namespace ptxrun::agent {

/// Chooses the launches to check, and accounts for each launch of the process: it is either handed over or skipped.
class Ledger {
 public:
  static constexpr const char* kLaterLaunch = "later launches; see --launches and --all";

  /// Throws BadInput.
  Ledger();

  const crosscheck::Settings& settings() const { return settings_; }

  /// Counts a launch. If it is to be checked, returns its number among the kernel's, and the caller must then skip it
  /// or hand it over.
  std::optional<uint64_t> take(Kernel& kernel);
  void skip(Kernel& kernel, const Unchecked& why);
  /// Takes no more of the kernel's launches.
  void retire(Kernel& kernel, const std::string& reason);
  /// For a launch that turns out to hang, and is handed over after all.
  void take_back_last_skip(const Kernel& kernel);
  /// Waits while the spool is full. Throws BadInput.
  void hand_over(crosscheck::ObservedLaunch observed);

  void note_device(const DeviceInfo& device);
  void note_problem(std::string problem);
  /// Writes the tally, if it has changed.
  void flush();

 private:
  void count_skip(const Kernel& kernel, const std::string& reason);

  crosscheck::Spool spool_;
  crosscheck::Settings settings_ = spool_.settings();
  capture::LaunchChoice pattern_{settings_.kernel_pattern};
  pid_t process_ = getpid();
  std::string name_;  ///< Of this process's files. Its number alone may be used again.

  std::mutex mutex_;
  crosscheck::Tally tally_;
  std::map<const Kernel*, std::map<std::string, uint64_t>> skipped_;  ///< By reason.
  std::map<const Kernel*, uint64_t*> last_skipped_;
  uint64_t handed_over_ = 0;
  bool has_changed_ = true;
};

}  // namespace ptxrun::agent
