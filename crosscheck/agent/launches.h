#pragma once

#include <atomic>

#include "crosscheck/agent/gate.h"
#include "crosscheck/agent/gpu_snapshot.h"
#include "crosscheck/agent/watchdog.h"

namespace ptxrun::agent {

/// Follows one call of the program. It is made before the driver acts, and finished after.
class Attendant {
 public:
  virtual ~Attendant() = default;
  virtual void finish(bool has_succeeded) = 0;
};

/// The streams that are being captured into graphs. While there is one, waiting for the GPU would spoil its capture.
inline std::atomic<int> open_captures = 0;
bool is_being_captured(CUstream stream);

/// Keeps the program's other threads away from the GPU while it lives.
class Solitude {
 public:
  Solitude();
  ~Solitude() { the<Gate>().open(); }
  Solitude(const Solitude&) = delete;
  Solitude& operator=(const Solitude&) = delete;

  /// Throws Unchecked unless the GPU's memory may now be read.
  void require_quiet() const;

 private:
  bool is_alone_;
};

/// Follows a launch, or the launch of a graph, with the watchdog.
class TimedLaunch final : public Attendant {
 public:
  TimedLaunch(Watchdog::Work work, CUstream stream)
      : stream_(stream), ticket_(the<Watchdog>().begin(std::move(work))) {}
  void finish(bool has_succeeded) override {
    if (ticket_) Watchdog::end(*ticket_, stream_, has_succeeded);
  }

 private:
  CUstream stream_;
  std::optional<Watchdog::Ticket> ticket_;
};

/// Copies what a launch can reach, before and after it, and hands that over. If it cannot, it tells the ledger why.
class Observation final : public Attendant {
 public:
  /// `number` is from Ledger::take().
  Observation(const LaunchRequest& request, Kernel& kernel, uint64_t number, const Solitude& solitude);
  void finish(bool has_succeeded) override;

 private:
  void accounting_for_failure(const std::function<void()>& step);

  Kernel& kernel_;
  CUcontext context_;
  std::shared_ptr<crosscheck::ObservedLaunch> observed_;  ///< Null once it has been skipped.
  std::vector<capture::Origin> origins_;
  std::optional<TimedLaunch> timed_;
};

/// For a call that launches a kernel. Null if it only adds the kernel to a graph. Throws Unchecked.
std::unique_ptr<Attendant> attend_launch(const LaunchRequest& request);

}  // namespace ptxrun::agent
