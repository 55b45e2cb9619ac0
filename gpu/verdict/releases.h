// Judges one launch under several releases of the compiler, some of which may be older than its PTX.
#pragma once

#include "gpu/verdict/judge.h"

namespace ptxrun {

/// The judgement points into the launch, so this may be moved but not copied.
struct ReleaseJudgement {
  /// What was judged. If ptxas does not know the launch's `.version`, this has the newest that it knows.
  std::unique_ptr<Launch> launch;
  Judgement judgement;
  bool is_too_old = false;  ///< It rejects the launch because it lacks the GPU, or something that the PTX uses.

  /// Whether it has a bug that the launch shows.
  bool fails() const { return blames_the_driver(judgement.verdict) && !is_too_old; }
  std::string summary() const { return is_too_old ? "too old for this PTX" : judgement.summary(); }
};

/// `judge` uses the release in question.
ReleaseJudgement judge_release(const Launch& launch, const std::function<Judgement(const Launch&)>& judge);

/// As in "ptxas 13.0.88", or "driver (CUDA 13.0)" if `ptxas` is empty. It is the path of one that gives no version.
std::string name_of_release(const std::string& ptxas, const DeviceInfo& device);

}  // namespace ptxrun
