#pragma once

#include <future>

#include "crosscheck/agent/ledger.h"

namespace ptxrun::agent {

/// Knows which launches are still running, and ends the process when one misses its deadline. After each launch, its
/// stream writes a word in the host's memory.
class Watchdog {
 public:
  /// A launch of a kernel or a graph.
  struct Work {
    CUcontext context = nullptr;
    std::shared_ptr<const std::vector<Kernel*>> graph = {};  ///< Its kernels; null for a single launch.
    const Kernel* kernel = nullptr;
    std::shared_ptr<crosscheck::ObservedLaunch> observed = {};  ///< What to hand over if it hangs.
  };
  /// The word that a launch's stream writes. It is zero until then.
  struct Ticket {
    uint32_t* host = nullptr;
    CUdeviceptr device = 0;
  };

  /// Starts its thread, which also flushes the ledger.
  Watchdog();

  /// Call this before the launch, and end() after it. Returns nothing if the launch cannot be followed.
  std::optional<Ticket> begin(Work work);
  static void end(Ticket ticket, CUstream stream, bool was_launched);
  /// Whoever has seen the launch finish may take back what it gave in Work::observed.
  void forget(const crosscheck::ObservedLaunch* observed);
  void forget(CUcontext context);

  /// Waits for all the context's work, as long as some launch finishes within each `patience`. Returns nothing if none
  /// does, and at once if an earlier wait is still not over.
  std::optional<CUresult> synchronize(CUcontext context, Seconds patience);

 private:
  struct Pending {
    Ticket ticket;
    Work work;
  };

  void run();
  /// Returns how many launches have finished so far.
  uint64_t drop_finished();
  [[noreturn]] void report_hang(const Work& work);

  std::mutex mutex_;
  std::map<CUcontext, std::vector<Ticket>> unused_tickets_;
  std::vector<Pending> pending_;  ///< In the order of launching.
  uint64_t finished_ = 0;
  std::chrono::steady_clock::time_point oldest_since_;
  std::map<CUcontext, std::shared_future<CUresult>> waits_;
};

}  // namespace ptxrun::agent
