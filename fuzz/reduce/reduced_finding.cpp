#include "fuzz/reduce/reduced_finding.h"

#include <algorithm>
#include <cctype>

#include "fuzz/reduce/stored_launch.h"

namespace ptxrun::reduce {
namespace {

using Clock = std::chrono::steady_clock;

/// The message's first line without numbers and quoted names, which change as the kernel shrinks.
std::string gist_of(std::string_view message) {
  std::string gist;
  bool is_quoted = false;
  for (const char c : message.substr(0, message.find('\n'))) {
    is_quoted ^= c == '\'';
    if (!is_quoted && std::isalpha(static_cast<unsigned char>(c)) != 0) gist += c;
  }
  return gist;
}

/// Renames the files in ptxas's error message, so that it can be compared with those for candidates.
Judgement with_stored_names(Judgement judgement, const std::vector<PtxFile>& before, const Launch& renamed) {
  std::string& message = judgement.actual.message;
  for (size_t i = 0; i < before.size(); ++i) {
    if (const size_t at = message.find(before[i].name); at != std::string::npos)
      message.replace(at, before[i].name.size(), renamed.files[i].name);
  }
  return judgement;
}

bool fails_alike(const Judgement& a, const Judgement& b) {
  const bool says_why = a.verdict == Verdict::kRejection || a.verdict == Verdict::kGpuFault;
  return a.verdict == b.verdict && a.actual.crash_location == b.actual.crash_location &&
         (!says_why || gist_of(a.actual.message) == gist_of(b.actual.message));
}

}  // namespace

bool is_reducible(const Judgement& judgement) {
  const bool never_ends = judgement.verdict == Verdict::kKernelHang && !judgement.expected.finished();
  return blames_the_driver(judgement.verdict) && !never_ends;
}

ReducedFinding reduce_finding(const JudgeFunction& judge, Launch launch, const Judgement& original,
                              const JudgeOptions& judging, const Options& options) {
  const Clock::time_point start = Clock::now();
  const std::vector<PtxFile> files = launch.files;
  name_files_for_storing(launch);
  const Judgement judgement = with_stored_names(original, files, launch);
  JudgeOptions unwatched = judging;
  unwatched.watch = false;
  JudgeOptions at_one_level = unwatched;
  at_one_level.levels = {judgement.level};
  at_one_level.search_levels = false;
  // One level cannot tell the two kinds of wrong result apart.
  Judgement there = judgement;
  if (there.verdict == Verdict::kAllLevelsDiffer) there.verdict = Verdict::kMiscompile;

  std::vector<Launch> steps = {launch};
  Options quick = options;
  quick.on_progress = [&](const Launch& smaller) {
    steps.push_back(smaller);
    if (options.on_progress) options.on_progress(smaller);
  };
  Reduction reduction = reduce(
      std::move(launch), [&](const Launch& each) { return fails_alike(judge(each, at_one_level), there); }, quick);

  const auto conclude = [&] {
    name_files_for_storing(reduction.launch);
    return judge(reduction.launch, judging);
  };
  Judgement last = conclude();
  if (!fails_alike(last, judgement) && steps.size() > 1) {
    // Some step changed what another level does. Go on from the one before it, and ask every level.
    const auto holds = [&](const Launch& each) { return fails_alike(judge(each, unwatched), judgement); };
    Options strict = options;
    strict.time_limit -= Clock::now() - start;
    strict.max_tests -= reduction.tests;
    const Reduction first = std::move(reduction);
    reduction = reduce(std::partition_point(steps.begin() + 1, steps.end() - 1, holds)[-1], holds, strict);
    reduction.tests += first.tests;
    reduction.discarded += first.discarded;
    last = conclude();
  }
  reduction.seconds = Seconds(Clock::now() - start).count();
  return {std::move(reduction), std::move(last)};
}

}  // namespace ptxrun::reduce
