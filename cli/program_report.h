#pragma once

#include <set>

#include "cli/junit.h"
#include "cli/output.h"
#include "crosscheck/check.h"

namespace ptxrun::cli {

/// Reports a program's findings as they come, and sums up what was checked and what was not. Text goes to standard
/// error, since the output is the program's.
class ProgramReport {
 public:
  explicit ProgramReport(const Flags& flags) : flags_(flags) {}

  void add(const crosscheck::Result& result);
  /// `program_status` is as waitpid gives it. Throws CannotRunHere if no agent could watch the program.
  ExitStatus finish(std::span<const crosscheck::Tally> tallies, int program_status, Seconds interpreter_time);

 private:
  /// The launches that have one verdict, or were skipped for one reason.
  struct Count {
    uint64_t launches = 0;
    std::set<std::string> kernels;

    void add(const std::string& kernel, uint64_t more) {
      launches += more;
      if (!kernel.empty()) kernels.insert(kernel);
    }
  };

  std::string summary(const std::string& device) const;
  Json counts() const;

  const Flags& flags_;
  Count all_;
  Count checked_;
  uint64_t sampled_ = 0;
  std::map<std::pair<Verdict, std::string>, Count> verdicts_;  ///< By verdict, and by reason if it is fine.
  std::map<std::string, Count> skipped_;
  Json findings_ = Json::array();
  std::vector<JunitCase> junit_cases_;
  bool has_finding_ = false;
  bool has_lost_case_ = false;
};

}  // namespace ptxrun::cli
