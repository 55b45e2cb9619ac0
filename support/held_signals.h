#pragma once

#include <cstdint>

namespace ptxrun {

/// While one of these lives, SIGINT and SIGTERM do not end the process at once, so that it can report first. The
/// program's own handlers still run, and a signal that has gone unanswered for a second ends it if it comes again.
class HeldSignals {
 public:
  HeldSignals();
  /// Ends the process if a signal would have.
  ~HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  /// Whether a signal has come since the last call.
  bool take_new();
  /// Whether a signal has come that the program does not handle.
  static bool is_ending();

 private:
  uint64_t seen_;
};

}  // namespace ptxrun
