#include "api/cpp/caller.h"

#include <fmt/format.h>

#include "interp/machine/thread_fault.h"

namespace ptxrun::library {

bool Caller::has_cancelled() {
  // Each turn may wait 5 ms for Python's lock.
  constexpr std::chrono::milliseconds kPeriod(40);
  if (listener_ == nullptr || has_cancelled_ || std::this_thread::get_id() != thread_ ||
      Clock::now() - last_turn_ < kPeriod)
    return has_cancelled_;
  Progress progress{{printed_.data(), printed_.size()}, false};
  listener_(context_, &progress);
  printed_.clear();
  last_turn_ = Clock::now();
  has_cancelled_ = !progress.goes_on;
  return has_cancelled_;
}

bool Caller::wait_for_change(const std::function<bool()>& has_changed) {
  // Test runners have idle threads of their own, so waiting for ever would turn each deadlock into a hang.
  constexpr std::chrono::seconds kPatience(5);
  const Clock::time_point deadline = Clock::now() + kPatience;
  while (!has_changed()) {
    if (!has_other_threads_ || Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

uint64_t Caller::call(std::string_view name, const machine::Step& /*step*/, uint32_t thread,
                      std::span<const Uint128> /*arguments*/) {
  throw machine::ThreadFault{FaultKind::kUnimplemented, thread, fmt::format("{} works only under 'ptxrun exec'", name)};
}

}  // namespace ptxrun::library
