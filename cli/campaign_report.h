// The output of `fuzz`, during a campaign and after it.
#pragma once

#include <chrono>

#include "cli/commands.h"
#include "fuzz/groups.h"

namespace ptxrun::cli {

/// Shows progress on standard error: as one line that is rewritten on a terminal, and otherwise a line every 10 s.
class CampaignProgress {
 public:
  struct Run {
    uint64_t programs = 0;
    double seconds = 0;
  };

  CampaignProgress(const fuzz::KnownBugs& known, uint64_t tested_before, uint64_t total);

  void add(const fuzz::Batch& batch);
  Run finish();

 private:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

  const fuzz::KnownBugs& known_;
  const uint64_t tested_before_;
  const uint64_t total_;
  const bool on_terminal_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double last_shown_ = 0;
  uint64_t tested_ = 0;
  uint64_t findings_ = 0;
  std::set<std::string> signatures_;
};

/// Returns kFinding if any group is new.
ExitStatus report_campaign(const Flags& flags, const fuzz::Journal& journal, const fuzz::KnownBugs& known,
                           std::optional<CampaignProgress::Run> run);

}  // namespace ptxrun::cli
