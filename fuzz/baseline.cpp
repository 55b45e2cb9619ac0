#include "fuzz/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "fuzz/symptom.h"
#include "gpu/verdict/releases.h"
#include "interp/compile.h"
#include "support/errors.h"

namespace ptxrun::fuzz {
namespace {

/// If the compilers behave alike, the chance that this many failures all fall to one of them is 2^-N.
constexpr int kFailuresNeeded = 20;
/// For a failure that costs a new worker each time.
constexpr int kCostlyFailuresNeeded = 12;
/// Enough to confirm a failure that shows in one run of three.
constexpr int kMostRuns = 200;
/// A kernel that loops on an unwritten register may hang only sometimes under the baseline too.
constexpr int kRunsAfterKernelHang = 40;
/// A baseline that needs more of the deadline than this may have kept it by luck.
constexpr double kShareOfDeadline = 0.25;

BaselineVerdict unsure(std::string doubt) { return {Standing::kUnsure, std::move(doubt)}; }

BaselineVerdict quirk_of_driver() { return unsure("the driver differs from ptxas of its own release"); }

bool is_driver_of_baseline_release(const Subject& subject) {
  return !subject.machine_code && subject.release && subject.release == subject.baseline->release;
}

/// A compiler that corrupts its heap may crash in a process that has compiled much, and not in a new one.
bool is_crash_of_jit(std::string_view text) { return contains(text, "libnvidia-"); }

/// Such a function turns the ABI off, after which the driver and ptxas fail on different programs.
bool has_several_results(const Launch& launch) {
  return std::ranges::any_of(compile(launch.files)->modules(), [](const std::unique_ptr<ir::Module>& module) {
    return std::ranges::any_of(module->functions,
                               [](const ir::Function& each) { return each.signature.results.size() > 1; });
  });
}

/// Runs one launch under both compilers, after the baseline has been right once.
class Contest {
 public:
  Contest(const Subject& subject, const Launch& launch, const ReleaseJudgement& baseline)
      : subject_(subject), launch_(launch), baseline_(baseline) {}

  /// The subject must hang again, between two quick runs of the baseline. So a busy machine is not the cause.
  BaselineVerdict confirm_hang() const {
    if (!is_baseline_quick()) return unsure("the baseline is slow too");
    const Outcome again = subject_.run(launch_);
    if (again.status != Outcome::Status::kTimedOut) return unsure("the failure does not repeat");
    // These runs also start the new worker, which is not to be timed.
    for (int run = 0; run < (again.stage == Outcome::Stage::kRunning ? kRunsAfterKernelHang : 1); ++run) {
      if (!baseline_passes()) return {Standing::kShared};
    }
    return is_baseline_quick() ? BaselineVerdict{Standing::kRegression} : unsure("the baseline is slow too");
  }

  /// Wrong code may read a register that it never wrote, and so depend on what ran before it. A coin chooses the
  /// compiler for each run, so whatever that dependence is, it favours neither.
  BaselineVerdict confirm_failure(int needed) const {
    const Judgement judgement = subject_.judge(launch_);
    if (!is_fine(judgement.verdict) && !blames_the_driver(judgement.verdict))
      return unsure(fmt::format("the verdict is {}", name_of(judgement.verdict)));
    Outcome right = is_fine(judgement.verdict) ? judgement.actual : judgement.expected;
    // The judge has dropped the globals that vary.
    std::erase_if(right.globals,
                  [&](const auto& each) { return !baseline_.judgement.actual.globals.contains(each.first); });

    std::random_device coin;
    for (int run = 0; run < kMostRuns; ++run) {
      if (coin() % 2 == 0) {
        if (!baseline_passes()) return {Standing::kShared};
      } else if (const Outcome outcome = subject_.run(launch_); outcome.status == Outcome::Status::kTimedOut) {
        return confirm_hang();
      } else if (is_driver_of_baseline_release(subject_) && is_crash_of_jit(outcome.crash_location)) {
        return quirk_of_driver();
      } else if (!matches(right, outcome) && !matches(baseline_.judgement.actual, outcome) && --needed == 0) {
        return {Standing::kRegression};
      }
    }
    return unsure("the failure does not repeat");
  }

 private:
  bool matches(const Outcome& right, const Outcome& outcome) const {
    return subject_.only_compiles ? outcome.finished() : compare(launch_, right, outcome).agrees;
  }

  bool baseline_passes() const {
    return matches(baseline_.judgement.actual, subject_.baseline->run(*baseline_.launch));
  }

  bool is_baseline_quick() const {
    const auto start = std::chrono::steady_clock::now();
    return baseline_passes() && std::chrono::steady_clock::now() - start < subject_.deadline * kShareOfDeadline;
  }

  const Subject& subject_;
  const Launch& launch_;
  const ReleaseJudgement& baseline_;
};

bool has_same_code(const Subject& subject, const Launch& launch) {
  if (!subject.machine_code || !subject.baseline->machine_code) return false;
  const std::optional<Bytes> code = subject.machine_code(launch);
  return code && code == subject.baseline->machine_code(launch);
}

}  // namespace

BaselineVerdict compare_with_baseline(const Subject& subject, const Launch& launch, std::string_view symptom) {
  if (subject.baseline == nullptr) return {};
  // These failures cost too much to repeat often.
  const bool stops_kernel = is_one_of(symptom, {"fault", "kernel hang"}) || symptom.starts_with("driver crash");
  if (stops_kernel && has_same_code(subject, launch)) return {Standing::kShared};

  ReleaseJudgement baseline = judge_release(launch, subject.baseline->judge);
  // A deadline that a busy machine missed must not excuse another kind of failure.
  if (baseline.judgement.actual.status == Outcome::Status::kTimedOut && !symptom.ends_with("hang"))
    baseline = judge_release(launch, subject.baseline->judge);
  const Verdict verdict = baseline.judgement.verdict;
  if (verdict == Verdict::kRejection && symptom != "rejection")
    return unsure(baseline.is_too_old ? "the baseline is too old for the program" : "the baseline rejects the program");
  if (blames_the_driver(verdict)) return {Standing::kShared};
  if (!is_fine(verdict)) return unsure(fmt::format("the baseline's verdict is {}", name_of(verdict)));
  if (is_driver_of_baseline_release(subject) && (is_crash_of_jit(symptom) || has_several_results(launch)))
    return quirk_of_driver();

  const Contest contest(subject, launch, baseline);
  if (symptom.ends_with("hang")) return contest.confirm_hang();
  const bool costs_worker = stops_kernel || (symptom.starts_with("compiler crash") && !subject.machine_code);
  return contest.confirm_failure(costs_worker ? kCostlyFailuresNeeded : kFailuresNeeded);
}

bool passes_baseline(const Subject& subject, const Launch& launch) {
  return is_fine(judge_release(launch, subject.baseline->judge).judgement.verdict);
}

void require_usable_baseline(const Subject& subject, const isa::Profile& gpu) {
  const Launch empty = empty_launch(gpu, isa::version_text(isa::first_version_with(gpu.architecture)));
  const Outcome outcome = subject.baseline->run(empty);
  if (outcome.status == Outcome::Status::kRejected && subject.run(empty).finished())
    throw BadInput(fmt::format("the baseline cannot compile for sm_{}: {}", gpu.architecture.sm, outcome.message));
}

}  // namespace ptxrun::fuzz
