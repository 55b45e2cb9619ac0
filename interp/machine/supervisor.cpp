#include "interp/machine/supervisor.h"

#include <fmt/format.h>

#include <cstdio>

namespace ptxrun::machine {

Supervisor::~Supervisor() {
  if (signals_ && HeldSignals::is_ending()) settings_.flush();
}

bool Supervisor::check(const Locate& locate) {
  const bool must_stop = is_cancelled();
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  // Most launches end before their first check, and pay for none of this.
  if (!start_) {
    start_ = now;
    if (settings_.flush) signals_.emplace();
  }
  const Seconds age = now - *start_;
  if (settings_.timeout && age > *settings_.timeout) {
    throw locate(FaultKind::kTimeout,
                 fmt::format("the kernel was still running at its limit of {} s", settings_.timeout->count()));
  }
  const bool has_signal = signals_ && signals_->take_new();
  // Tools such as timeout(1) send each signal twice.
  const bool is_repeated = has_signal && first_signal_ && age - *first_signal_ > Seconds(0.25);
  is_interrupted_ |= must_stop || is_repeated || (signals_ && HeldSignals::is_ending());
  if (is_interrupted_)
    throw locate(FaultKind::kInterrupted, fmt::format("the kernel had run for {:.1f} s", age.count()));
  if (has_signal && !first_signal_) {
    first_signal_ = age;
    say("the program handles this signal, so the kernel goes on; a second one stops it", locate);
  }
  if (age >= next_report_) {
    next_report_ = age + settings_.report_period;
    say(fmt::format("still running after {:.0f} s", age.count()), locate);
  }
  return has_signal;
}

void Supervisor::say(const std::string& message, const Locate& locate) const {
  if (settings_.flush) settings_.flush();
  const Fault standing = locate(FaultKind::kInterrupted, message);
  std::fputs(fmt::format("ptxrun: {}\n{}", standing.message, backtrace_of(standing)).c_str(), stderr);
}

}  // namespace ptxrun::machine
