#include "cli/releases.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"

namespace ptxrun::cli {

Releases::Releases(const Flags& flags, Gpu& gpu) : options_(judge_options_for(flags)) {
  options_.watch = false;
  const std::vector<std::string> programs = flags.all_ptxas.empty() ? std::vector{std::string()} : flags.all_ptxas;
  try {
    device_ = gpu.info();
    judge_ = [&gpu](const Launch& launch, const JudgeOptions& options) { return Judge(gpu, options).judge(launch); };
  } catch (const CannotRunHere& error) {
    if (std::ranges::any_of(programs, &std::string::empty)) throw;
    why_no_gpu_ = error.what();
    device_ = {.name = "none", .sm = gpus_to_try(input_options_for(flags).gpu).front()->architecture.sm};
    judge_ = [sm = device_.sm, deadline = Seconds(flags.timeout)](const Launch& launch, const JudgeOptions& options) {
      return judge_compilation(launch, options, launch.gpu != nullptr ? launch.gpu->architecture.sm : sm, deadline);
    };
  }
  std::vector<std::string> names;
  names.reserve(programs.size());
  for (const std::string& program : programs) names.push_back(name_of_release(program, device_));
  for (size_t i = 0; i < programs.size(); ++i) {
    const bool is_ambiguous = std::ranges::count(names, names[i]) > 1 && !programs[i].empty();
    all_.push_back({programs[i], is_ambiguous ? programs[i] : names[i]});
  }
}

std::vector<ReleaseJudgement> Releases::judge_each(const Launch& launch) const {
  std::vector<ReleaseJudgement> judged;
  JudgeOptions options = options_;
  for (const Release& release : all_) {
    options.ptxas = release.ptxas;
    judged.push_back(judge_release(launch, [&](const Launch& each) { return judge_(each, options); }));
  }
  return judged;
}

std::string Releases::summary_of(const ReleaseJudgement& judged) const {
  return !why_no_gpu_.empty() && is_fine(judged.judgement.verdict) ? "compiles" : judged.summary();
}

Json Releases::to_json(std::span<const ReleaseJudgement> judged) const {
  Json list = Json::array();
  for (size_t i = 0; i < all_.size(); ++i) {
    const Judgement& judgement = judged[i].judgement;
    const bool was_run = why_no_gpu_.empty() || !is_fine(judgement.verdict);
    list.push_back({{"release", all_[i].name},
                    {"ptxas", all_[i].ptxas.empty() ? Json() : Json(all_[i].ptxas)},
                    {"fails", judged[i].fails()},
                    {"too_old", judged[i].is_too_old},
                    {"verdict", was_run ? Json(name_of(judgement.verdict)) : Json()},
                    {"summary", summary_of(judged[i])},
                    {"failing_levels", judgement.failing_levels()}});
  }
  return list;
}

}  // namespace ptxrun::cli
