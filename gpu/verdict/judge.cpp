#include "gpu/verdict/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "gpu/faced_compiler.h"
#include "gpu/launch_needs.h"
#include "gpu/verdict/departures.h"
#include "gpu/verdict/rounding.h"
#include "gpu/verdict/watch.h"
#include "interp/compile.h"
#include "interp/isa/compilers.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

using enum Verdict;
using Explanation = Expectation::Explanation;
using Status = Outcome::Status;

/// The failures that are the driver's fault whatever the kernel does.
std::optional<Verdict> driver_failure_in(const Outcome& actual) {
  const bool was_compiling = actual.stage == Outcome::Stage::kCompiling;
  if (actual.status == Status::kCrashed) return was_compiling ? kCompilerCrash : kDriverCrash;
  if (actual.status == Status::kRejected) return kRejection;
  if (actual.status == Status::kTimedOut && actual.stage != Outcome::Stage::kRunning)
    return was_compiling ? kCompilerHang : kDriverCrash;
  return std::nullopt;
}

isa::Profile profile_for(const Launch& launch, const JudgeOptions& options) {
  const isa::Profile& chosen = options.interpreter.lowering.profile;
  return launch.gpu != nullptr ? launch.gpu->with_compiler_of(chosen) : chosen;
}

/// Judges one launch. It shares the interpreter's runs among the optimization levels.
class LaunchJudge {
 public:
  /// With no `gpu`, only judge_outcome() may be called.
  LaunchJudge(Gpu* gpu, const JudgeOptions& options, const Launch& launch, std::shared_ptr<const ir::Program> program)
      : gpu_(gpu),
        options_(options),
        launch_(launch),
        program_(std::move(program)),
        model_contracts_(model_contracts(*program_, profile_for(launch, options))) {}

  Judgement judge_all_levels() {
    Judgement worst;
    std::map<unsigned, Verdict> levels;
    for (const unsigned level : std::set(options_.levels.begin(), options_.levels.end())) {
      Judgement judgement = judge_at(level);
      if (judgement.verdict == kNotImplemented) return judgement;
      levels[level] = judgement.verdict;
      if (judgement.verdict >= worst.verdict) worst = std::move(judgement);
    }
    const bool hangs = worst.actual.status == Status::kTimedOut;
    if (options_.search_levels && blames_the_driver(worst.verdict) && !hangs) {
      for (unsigned level = 0; level <= kHighestLevel; ++level) {
        if (!levels.contains(level)) levels[level] = judge_at(level).verdict;
      }
    }
    worst.levels = std::move(levels);
    if (worst.verdict == kMiscompile) investigate(worst);
    return worst;
  }

  Judgement judge_outcome(Outcome actual, unsigned level) {
    Judgement judgement{.level = level, .actual = std::move(actual)};
    judgement.compiler = options_.interpreter.lowering.profile.compiler.release;
    try {
      expectation(contracts_at(level), 0);
    } catch (const CannotRunHere& error) {
      return {kNotImplemented, error.what()};
    }
    const DepartureTrials trials(launch_, judgement.actual, [&](uint64_t mended) -> const Outcome& {
      return expectation(contracts_at(level), mended).outcome();
    });
    mended_at_[level] = trials.mended();
    judgement.expected = expectation_at(level).outcome();
    judgement.expected.departures = trials.confirmed_notes();
    if (&trials.excused() != &judgement.actual) judgement.actual = trials.excused();
    judgement.comparison = expectation_at(level).compare_ignoring_varying_globals(judgement.actual);
    Explanation explanation = explain(judgement);
    // A recording is there to check the interpreter, and agrees whatever its compiler did.
    if (gpu_ != nullptr && is_fine(explanation.verdict)) mention_departures(judgement, trials, explanation);
    judgement.verdict = explanation.verdict;
    judgement.reason = std::move(explanation.reason);
    return judgement;
  }

 private:
  /// The compiler refuses a debug build if it is given a level above 0. The driver's default level needs no option.
  Compilation compilation_at(unsigned level) const {
    const bool is_debug = std::ranges::any_of(program_->modules(), &ir::Module::is_for_debugging);
    const bool is_refused = is_debug && (level < kHighestLevel || !options_.ptxas.empty());
    // The block size was chosen for the default level, and lower levels need more registers.
    return {is_refused ? 0 : level, options_.ptxas, level < kHighestLevel};
  }

  bool contracts_at(unsigned level) const {
    return level > 0 && options_.interpreter.lowering.profile.compiler.contracts;
  }

  Expectation& expectation(bool contracts, uint64_t mended) {
    contracts &= model_contracts_;  // If the model fuses nothing, one run serves both ways.
    InterpreterOptions options = options_.interpreter;
    options.lowering.profile.compiler.contracts = contracts;
    options.lowering.profile.compiler.mended |= mended;
    return expectations_.try_emplace({contracts, mended}, launch_, program_, options).first->second;
  }

  /// For a level whose outcome is being judged, or has been.
  Expectation& expectation_at(unsigned level) { return expectation(contracts_at(level), mended_at_.at(level)); }

  void mention_departures(const Judgement& judgement, const DepartureTrials& trials, Explanation& explanation) const {
    if (!judgement.expected.departures.empty()) {
      explanation = {kDeparture, explanation.reason.empty() ? "" : "and an allowed difference: " + explanation.reason};
    } else if (trials.follows_manual() && explanation.reason.empty()) {
      explanation.reason = fmt::format("it follows the manual where release {} is known not to",
                                       options_.interpreter.lowering.profile.compiler.release);
    }
  }

  Judgement judge_at(unsigned level) { return judge_outcome(gpu_->run(launch_, compilation_at(level)), level); }

  Explanation explain(const Judgement& judgement) {
    const std::optional<Fault>& fault = judgement.expected.fault;
    const Outcome& actual = judgement.actual;
    if (fault && fault->kind == FaultKind::kUnimplemented)
      return {kNotImplemented, std::string(trim(judgement.expected.message))};
    if (const auto failure = driver_failure_in(actual)) return {*failure, actual.crash_location};
    // A fault is recorded in order to check that the interpreter reproduces it.
    if (gpu_ == nullptr && fault && !actual.finished()) return {kAgreement};
    if (fault && fault->kind == FaultKind::kStepLimit)
      return {actual.status == Status::kTimedOut ? kKernelHang : kStepLimit};
    if (std::cmp_greater(std::ranges::count(judgement.expected.printed, '\n'), kMostPrintfCalls))
      return {kNotImplemented, fmt::format("the GPU's printf buffer holds only {} lines", kMostPrintfCalls)};
    if (fault) return {kUndefined, std::string(name_of(fault->kind))};
    if (actual.finished()) return explain_results(actual, judgement.level);
    Explanation explanation = expectation_at(judgement.level).explain_failure();
    if (!is_fine(explanation.verdict)) return explanation;
    return {actual.status == Status::kTimedOut ? kKernelHang : kGpuFault};
  }

  Explanation explain_results(const Outcome& actual, unsigned level) {
    Expectation& expected = expectation_at(level);
    Outcome rest = actual;
    Explanation explanation = expected.mask_varying_results(rest);
    if (compare(launch_, expected.outcome(), rest).agrees) return explanation;
    Expectation& otherwise = expectation(!contracts_at(level), mended_at_.at(level));
    const bool is_fused_otherwise = (otherwise.outcome().finished() && !otherwise.is_contradicted_by(actual)) ||
                                    (gpu_ != nullptr && agrees_once_pinned(expected, rest, level));
    if (!is_fused_otherwise) return {kMiscompile};
    return is_fine(explanation.verdict) ? Explanation{kContraction, "contraction"} : explanation;
  }

  bool agrees_once_pinned(const Expectation& expected, const Outcome& actual, unsigned level) {
    const std::optional<Launch> pinned = with_rounding_pinned(launch_, *program_);
    if (!pinned) return false;
    const Outcome outcome = gpu_->run(*pinned, compilation_at(level));
    Expectation unfused(*pinned, compile(pinned->files), expected.options());
    return outcome.finished() && unfused.outcome().finished() && !unfused.is_contradicted_by(outcome) &&
           is_within_rounding(launch_, *program_, expected.options(), expected.outcome(), actual);
  }

  void investigate(Judgement& miscompile) {
    std::optional<Compilation> passing;
    for (const auto& [level, verdict] : miscompile.levels) {
      if (!passing && is_fine(verdict)) passing = compilation_at(level);
    }
    if (options_.watch) {
      miscompile.first_difference =
          watch(*gpu_, expectation_at(miscompile.level), miscompile.actual, compilation_at(miscompile.level), passing);
    }
    if (miscompile.levels.size() == 1 || miscompile.failing_levels().size() < miscompile.levels.size()) return;
    miscompile.verdict = kAllLevelsDiffer;
    for (auto& [level, verdict] : miscompile.levels) verdict = kAllLevelsDiffer;
  }

  Gpu* gpu_;
  const JudgeOptions& options_;
  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  bool model_contracts_;
  std::map<std::pair<bool, uint64_t>, Expectation> expectations_;  ///< By contraction, and the departures mended.
  std::map<unsigned, uint64_t> mended_at_;                         ///< By level.
};

}  // namespace

std::vector<unsigned> Judgement::failing_levels() const {
  std::vector<unsigned> failing;
  for (const auto& [each, its_verdict] : levels) {
    if (its_verdict == verdict && verdict != kAgreement) failing.push_back(each);
  }
  return failing;
}

std::string Judgement::summary() const {
  std::string text(name_of(verdict));
  const std::vector<unsigned> failing = failing_levels();
  if (verdict == kAllLevelsDiffer) {
    text += " from the interpreter";
  } else if (!failing.empty() && (blames_the_driver(verdict) || failing.size() < levels.size())) {
    const unsigned first = failing.front();
    const bool reaches_the_top = first + failing.size() == kHighestLevel + 1;
    if (reaches_the_top && first == 0) {
      text += " at every level";
    } else if (reaches_the_top && levels.contains(first - 1)) {
      text += fmt::format(" from level {}", first);
    } else {
      text += fmt::format("{} at level{} {}", levels.size() > kHighestLevel ? " only" : "",
                          failing.size() > 1 ? "s" : "", fmt::join(failing, ", "));
    }
  }
  return reason.empty() ? text : fmt::format("{} ({})", text, reason);
}

Judgement Judge::judge(const Launch& launch) const {
  std::shared_ptr<const ir::Program> program = compile(launch.files);
  JudgeOptions options = options_;
  options.interpreter = modeling(faced_compiler(gpu_, options_.ptxas), options_.interpreter);
  return LaunchJudge(&gpu_, options, launch, std::move(program)).judge_all_levels();
}

Judgement judge_recording(const Launch& launch, std::shared_ptr<const ir::Program> program,
                          const InterpreterOptions& options, Outcome recorded) {
  const JudgeOptions judging{.interpreter = options};
  return LaunchJudge(nullptr, judging, launch, std::move(program)).judge_outcome(std::move(recorded), kHighestLevel);
}

}  // namespace ptxrun
