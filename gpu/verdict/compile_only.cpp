#include "gpu/verdict/compile_only.h"

#include <algorithm>
#include <set>

#include "gpu/launch_needs.h"
#include "interp/compile.h"

namespace ptxrun {
namespace {

Judgement judge_files(const Launch& launch, const Ptxas& ptxas) {
  for (const PtxFile& file : launch.files) {
    std::variant<Bytes, Outcome> result = ptxas.compile(file);
    auto* const failure = std::get_if<Outcome>(&result);
    if (failure == nullptr) continue;
    const Verdict verdict = failure->status == Outcome::Status::kCrashed    ? Verdict::kCompilerCrash
                            : failure->status == Outcome::Status::kTimedOut ? Verdict::kCompilerHang
                                                                            : Verdict::kRejection;
    return {.verdict = verdict, .reason = failure->crash_location, .actual = std::move(*failure)};
  }
  return {};
}

}  // namespace

bool is_debug_build(const Launch& launch) {
  return any_mentions(launch.files, "debug") &&
         std::ranges::any_of(compile_on_demand(launch.files)->modules(), &ir::Module::is_for_debugging);
}

Judgement judge_compilation(const Launch& launch, const JudgeOptions& options, unsigned sm, Seconds deadline) {
  const bool is_debug = is_debug_build(launch);
  const auto judge_at = [&](unsigned level) {
    Judgement judgement =
        judge_files(launch, {options.ptxas, is_debug ? 0 : level, sm, launch.files.size() > 1, deadline});
    judgement.level = level;
    return judgement;
  };
  Judgement worst;
  std::map<unsigned, Verdict> levels;
  for (const unsigned level : std::set(options.levels.begin(), options.levels.end())) {
    Judgement judgement = judge_at(level);
    levels[level] = judgement.verdict;
    if (judgement.verdict >= worst.verdict) worst = std::move(judgement);
  }
  const bool searches = options.search_levels && !is_fine(worst.verdict) && worst.verdict != Verdict::kCompilerHang;
  for (unsigned level = 0; searches && level <= kHighestLevel; ++level) {
    if (!levels.contains(level)) levels[level] = judge_at(level).verdict;
  }
  worst.levels = std::move(levels);
  return worst;
}

}  // namespace ptxrun
