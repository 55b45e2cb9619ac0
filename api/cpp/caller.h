#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "api/cpp/c_interface.h"
#include "interp/machine/host.h"

namespace ptxrun::library {

/// The program that waits for one launch. It is shown what the kernel prints, and may cancel it.
class Caller final : public machine::Host {
 public:
  /// With no listener, the launch cannot be cancelled, and all its text is kept.
  Caller(Listener listener, void* context, bool has_other_threads)
      : listener_(listener), context_(context), has_other_threads_(has_other_threads) {}

  void print(std::string_view text) { printed_ += text; }
  bool holds_printed_text() const { return listener_ == nullptr; }
  /// What the listener has not seen.
  const std::string& printed() const { return printed_; }
  /// On the caller's own thread, this also gives the listener its turn when one is due.
  bool has_cancelled();

  // Apart from this wait, time passes as it does for a launch with no host.
  bool wait_for_change(const std::function<bool()>& has_changed) override;
  void let_others_run() override {}
  void share_time() override {}
  void keep_pace(uint64_t /*slept*/) override {}
  uint64_t read_timer(uint64_t time) override { return time; }
  uint64_t call(std::string_view name, const machine::Step& step, uint32_t thread,
                std::span<const Uint128> arguments) override;

 private:
  using Clock = std::chrono::steady_clock;

  Listener listener_;
  void* context_;
  bool has_other_threads_;
  std::thread::id thread_ = std::this_thread::get_id();
  Clock::time_point last_turn_ = Clock::now();
  std::atomic<bool> has_cancelled_ = false;
  std::string printed_;
};

}  // namespace ptxrun::library
