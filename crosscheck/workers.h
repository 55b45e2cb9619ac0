#pragma once

#include <deque>
#include <list>

#include "crosscheck/check.h"

namespace ptxrun::crosscheck {

/// Checks the launches in a spool as they come, each in a process of its own, so that one can be given up.
class Workers {
 public:
  struct Options {
    CheckOptions check = {};
    unsigned jobs = 1;
    std::optional<Seconds> time_limit = {};  ///< For each launch, and again for its check on the GPU.
    DriverOptions driver = {};
    Seconds deadline{};
  };

  /// `on_result` is called once for each launch; and before that, for one that `needs_gpu`.
  Workers(Spool spool, Options options, Progress on_result)
      : spool_(std::move(spool)), options_(std::move(options)), on_result_(std::move(on_result)) {}

  /// Collects results, and starts on new launches. Returns whether any work is left. Never waits.
  bool advance(bool may_use_gpu);
  /// Ends all the work that is left, with the results so far.
  void give_up();
  /// The time that the workers have spent, in all.
  Seconds time_spent() const { return time_spent_; }

 private:
  struct Job {
    std::filesystem::path file;
    Result result;
    bool uses_gpu = false;
    std::optional<ChildProcess> process = {};
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  };

  void start(std::filesystem::path file, Result result);
  /// Returns whether the job is over.
  bool collect(Job& job);
  void conclude(Job& job);

  Spool spool_;
  Options options_;
  Progress on_result_;
  std::list<Job> jobs_;
  std::deque<std::pair<std::filesystem::path, Result>> awaiting_gpu_;
  Seconds time_spent_{};
};

}  // namespace ptxrun::crosscheck
