// diff and reduce with several --ptxas programs, or with one and no GPU.
#pragma once

#include "cli/cases.h"
#include "cli/diff_page.h"
#include "cli/output.h"
#include "gpu/verdict/compile_only.h"
#include "gpu/verdict/releases.h"

namespace ptxrun::cli {

/// The compilers that --ptxas names, or else the driver's own. If there is no GPU, ptxas only compiles.
class Releases {
 public:
  struct Release {
    std::string ptxas;  ///< Empty for the driver's own compiler.
    std::string name;
  };

  /// `flags` is what for_device() gave. Throws CannotRunHere if the driver's compiler is wanted and there is no GPU.
  Releases(const Flags& flags, Gpu& gpu);

  const std::vector<Release>& all() const { return all_; }
  /// With no GPU, it has only the architecture that ptxas compiles for.
  const DeviceInfo& device() const { return device_; }
  /// Empty if there is a GPU.
  const std::string& why_no_gpu() const { return why_no_gpu_; }
  const JudgeFunction& judge() const { return judge_; }

  /// One for each release. None looks for the first difference.
  std::vector<ReleaseJudgement> judge_each(const Launch& launch) const;
  std::string summary_of(const ReleaseJudgement& judged) const;
  Json to_json(std::span<const ReleaseJudgement> judged) const;

 private:
  JudgeOptions options_;
  DeviceInfo device_;
  std::string why_no_gpu_;
  JudgeFunction judge_;
  std::vector<Release> all_;
};

/// Prints a table of the cases' verdicts under each release.
ExitStatus diff_releases(const Flags& flags, DiffPage& page);

}  // namespace ptxrun::cli
