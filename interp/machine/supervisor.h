#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "support/fault.h"
#include "support/held_signals.h"

namespace ptxrun::machine {

/// Watches a launch that a person is waiting for, in place of the step limit. It reports a long kernel's position on
/// standard error, answers Ctrl-C, and enforces the timeout.
class Supervisor {
 public:
  using Seconds = std::chrono::duration<double>;

  /// What the caller wants watched.
  struct Settings {
    std::optional<Seconds> timeout = {};
    /// Shows the text that has been printed, before a message and before a signal ends the process. Without it,
    /// signals are left alone.
    std::function<void()> flush = {};
    /// Whether the launch is to stop. Any of its host threads may ask, and the one that started it asks until the end.
    std::function<bool()> is_cancelled = {};
    Seconds first_report{20};
    Seconds report_period{30};
  };

  explicit Supervisor(Settings settings) : settings_(std::move(settings)), next_report_(settings_.first_report) {}
  /// A signal that stopped the kernel ends the process here, once the caller has shown the fault.
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Makes a fault at the kernel's current position.
  using Locate = std::function<Fault(FaultKind, std::string)>;
  /// Called often, by each host thread that runs the launch. Throws Fault to stop it. Returns whether the program has
  /// handled a signal, and so has something to do.
  bool check(const Locate& locate);
  bool is_cancelled() const { return settings_.is_cancelled && settings_.is_cancelled(); }

 private:
  void say(const std::string& message, const Locate& locate) const;

  Settings settings_;
  std::mutex mutex_;
  std::optional<std::chrono::steady_clock::time_point> start_;
  Seconds next_report_;
  std::optional<Seconds> first_signal_;
  bool is_interrupted_ = false;
  std::optional<HeldSignals> signals_;
};

}  // namespace ptxrun::machine
