#pragma once

#include <deque>

#include "cli/commands.h"
#include "crosscheck/check.h"
#include "report/page.h"

namespace ptxrun::cli {

/// Collects diff's verdicts for --report. Without that flag, it does nothing.
class DiffPage {
 public:
  explicit DiffPage(const Flags& flags) : flags_(flags) {}

  /// The launch of a case runs once more, to be counted. `variant` tells several verdicts on one case apart.
  void add(const std::string& name, const Launch& launch, const Judgement& judgement, std::string_view variant = "");
  /// Lists a case that could not be compared.
  void add_unchecked(const std::string& name, const std::string& why);

  /// A program's launches are not counted, since that would take from the time for checking them.
  void add(const crosscheck::Result& result);
  /// `program_status` is as waitpid gives it.
  void add_ending(std::span<const crosscheck::Tally> tallies, int program_status);

  /// Writes the page once `work` has returned, or has failed part of the way.
  ExitStatus write_after(const std::function<ExitStatus()>& work);

 private:
  size_t add_kernel(observe::KernelProfile profile, bool is_counted, std::string origin = "");
  size_t kernel_for(const crosscheck::Result& result);
  /// A program's launches of one kernel that have one verdict become one entry, unless it is a finding.
  void add_grouped(report::PageVerdict verdict);
  void write();

  const Flags& flags_;
  std::deque<observe::KernelProfile> profiles_;
  std::vector<report::PageKernel> kernels_;
  std::map<size_t, uint64_t> code_hashes_;  ///< For those of a program's kernels whose code is shown.
  std::vector<report::PageVerdict> verdicts_;
  std::map<std::pair<size_t, std::string>, size_t> groups_;  ///< By kernel and summary.
  std::string device_;
  std::string ending_;
  bool has_program_run_ = false;
};

}  // namespace ptxrun::cli
