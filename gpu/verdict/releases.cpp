#include "gpu/verdict/releases.h"

#include <fmt/format.h>

#include "gpu/ptxas.h"
#include "gpu/verdict/older_version.h"

namespace ptxrun {

ReleaseJudgement judge_release(const Launch& launch, const std::function<Judgement(const Launch&)>& judge) {
  ReleaseJudgement result{std::make_unique<Launch>(launch), {}};
  result.judgement = judge(*result.launch);
  if (result.judgement.verdict != Verdict::kRejection) return result;
  const std::string newest = newest_version_in(result.judgement.actual.message);
  result.is_too_old = !newest.empty() || contains(result.judgement.actual.message, "for option 'gpu-name'");
  if (newest.empty()) return result;

  std::optional<Launch> lowered = with_version_at_most(launch, newest);
  if (!lowered) return result;
  *result.launch = std::move(*lowered);
  result.judgement = judge(*result.launch);
  result.is_too_old = result.judgement.verdict == Verdict::kRejection;
  return result;
}

std::string name_of_release(const std::string& ptxas, const DeviceInfo& device) {
  if (ptxas.empty())
    return device.cuda_version.empty() ? "driver" : fmt::format("driver (CUDA {})", device.cuda_version);
  const std::string version = version_of_ptxas(ptxas);
  const std::string_view build = split_once(version, 'V').second;
  return build.empty() ? ptxas : fmt::format("ptxas {}", trim(build));
}

}  // namespace ptxrun
