#include "gpu/verdict/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "gpu/launch_needs.h"
#include "gpu/verdict/rounding.h"
#include "gpu/verdict/watch.h"
#include "interp/compile.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

using enum Verdict;
using Excuse = Expectation::Excuse;
using Status = Outcome::Status;

constexpr unsigned kHighestLevel = 4;

/// A failure that no kernel has a right to cause.
std::optional<Verdict> driver_failure_in(const Outcome& actual) {
  const bool was_compiling = actual.stage == Outcome::Stage::kCompiling;
  if (actual.status == Status::kCrashed) return was_compiling ? kCompilerCrash : kDriverCrash;
  if (actual.status == Status::kRejected) return kRejection;
  if (actual.status == Status::kTimedOut && actual.stage != Outcome::Stage::kRunning)
    return was_compiling ? kCompilerHang : kDriverCrash;
  return std::nullopt;
}

/// The judging of one launch.
class Hearing {
 public:
  Hearing(Gpu& gpu, const JudgeOptions& options, const Launch& launch, std::shared_ptr<const ir::Program> program)
      : gpu_(gpu),
        options_(options),
        launch_(launch),
        program_(std::move(program)),
        model_contracts_(model_contracts(*program_)) {}

  Judgement conclude() {
    Judgement gravest;
    std::map<unsigned, Verdict> levels;
    for (const unsigned level : std::set(options_.levels.begin(), options_.levels.end())) {
      Judgement judgement = judge_at(level);
      if (judgement.verdict == kNotImplemented) return judgement;
      levels[level] = judgement.verdict;
      if (judgement.verdict >= gravest.verdict) gravest = std::move(judgement);
    }
    const bool hangs = gravest.actual.status == Status::kTimedOut;
    if (options_.search_levels && blames_the_driver(gravest.verdict) && !hangs) {
      for (unsigned level = 0; level <= kHighestLevel; ++level) {
        if (!levels.contains(level)) levels[level] = judge_at(level).verdict;
      }
    }
    gravest.levels = std::move(levels);
    if (gravest.verdict == kMiscompile) look_into(gravest);
    return gravest;
  }

 private:
  /// The compiler refuses to be asked to optimize a debug build. Only the driver's level 4 is not asked for.
  Compilation compilation_at(unsigned level) const {
    const bool is_debug = std::ranges::any_of(program_->modules(), &ir::Module::is_for_debugging);
    const bool is_refused = is_debug && (level < kHighestLevel || !options_.ptxas.empty());
    // A launch was sized for the default level, and lower ones need more registers.
    return {is_refused ? 0 : level, options_.ptxas, level < kHighestLevel};
  }

  bool contracts_at(unsigned level) const {
    return level > 0 && options_.interpreter.lowering.profile.compiler.contracts;
  }

  Expectation& expectation(bool contract) {
    InterpreterOptions options = options_.interpreter;
    options.lowering.profile.compiler.contracts = contract && model_contracts_;
    return expectations_.try_emplace(options.lowering.profile.compiler.contracts, launch_, program_, options)
        .first->second;
  }

  Judgement judge_at(unsigned level) {
    Judgement judgement{.level = level, .actual = gpu_.run(launch_, compilation_at(level))};
    try {
      judgement.expected = expectation(contracts_at(level)).outcome();
    } catch (const CannotRunHere& error) {
      return {kNotImplemented, error.what()};
    }
    judgement.comparison = expectation(contracts_at(level)).compare_steady(judgement.actual);
    Excuse ruling = diagnose(judgement);
    judgement.verdict = ruling.verdict;
    judgement.reason = std::move(ruling.reason);
    return judgement;
  }

  Excuse diagnose(const Judgement& judgement) {
    const std::optional<Fault>& fault = judgement.expected.fault;
    const Outcome& actual = judgement.actual;
    if (fault && fault->kind == FaultKind::kUnimplemented)
      return {kNotImplemented, std::string(trim(judgement.expected.message))};
    if (const auto failure = driver_failure_in(actual)) return {*failure, actual.crash_site};
    if (fault && fault->kind == FaultKind::kStepLimit)
      return {actual.status == Status::kTimedOut ? kKernelHang : kStepLimit};
    if (std::cmp_greater(std::ranges::count(judgement.expected.printed, '\n'), kMostPrintfCalls))
      return {kNotImplemented, fmt::format("the GPU's printf buffer holds only {} lines", kMostPrintfCalls)};
    if (fault) return {kUndefined, std::string(name_of(fault->kind))};
    if (actual.finished()) return explain_results(actual, judgement.level);
    Excuse excuse = expectation(contracts_at(judgement.level)).excuse_failure();
    if (!is_fine(excuse.verdict)) return excuse;
    return {actual.status == Status::kTimedOut ? kKernelHang : kGpuFault};
  }

  Excuse explain_results(const Outcome& actual, unsigned level) {
    Expectation& expected = expectation(contracts_at(level));
    Outcome rest = actual;
    Excuse excuse = expected.excuse_differences(rest);
    if (compare(launch_, expected.outcome(), rest).kind == Comparison::Kind::kAgree) return excuse;
    Expectation& otherwise = expectation(!contracts_at(level));
    const bool is_fused_otherwise = (otherwise.outcome().finished() && !otherwise.is_contradicted_by(actual)) ||
                                    agrees_once_pinned(expected, rest, level);
    if (!is_fused_otherwise) return {kMiscompile};
    return is_fine(excuse.verdict) ? Excuse{kContraction, "contraction"} : excuse;
  }

  bool agrees_once_pinned(const Expectation& expected, const Outcome& actual, unsigned level) {
    const std::optional<Launch> pinned = with_rounding_pinned(launch_, *program_);
    if (!pinned) return false;
    const Outcome outcome = gpu_.run(*pinned, compilation_at(level));
    Expectation unfused(*pinned, compile(pinned->files), expected.options());
    return outcome.finished() && unfused.outcome().finished() && !unfused.is_contradicted_by(outcome) &&
           is_within_rounding(launch_, *program_, expected.options(), expected.outcome(), actual);
  }

  void look_into(Judgement& miscompile) {
    std::optional<Compilation> passing;
    for (const auto& [level, verdict] : miscompile.levels) {
      if (!passing && is_fine(verdict)) passing = compilation_at(level);
    }
    if (options_.watch) {
      miscompile.first_difference = watch(gpu_, expectation(contracts_at(miscompile.level)), miscompile.actual,
                                          compilation_at(miscompile.level), passing);
    }
    if (miscompile.levels.size() == 1 || miscompile.failing_levels().size() < miscompile.levels.size()) return;
    miscompile.verdict = kAllLevelsDiffer;
    for (auto& [level, verdict] : miscompile.levels) verdict = kAllLevelsDiffer;
  }

  Gpu& gpu_;
  const JudgeOptions& options_;
  const Launch& launch_;
  std::shared_ptr<const ir::Program> program_;
  bool model_contracts_;
  std::map<bool, Expectation> expectations_;  ///< With contraction and without.
};

}  // namespace

std::vector<unsigned> Judgement::failing_levels() const {
  std::vector<unsigned> failing;
  for (const auto& [each, its_diagnosis] : levels) {
    if (its_diagnosis == verdict && verdict != kAgreement) failing.push_back(each);
  }
  return failing;
}

std::string Judgement::summary() const {
  std::string text(name_of(verdict));
  const std::vector<unsigned> failing = failing_levels();
  if (verdict == kAllLevelsDiffer) {
    text += " from the interpreter";
  } else if (blames_the_driver(verdict) || (!failing.empty() && failing.size() < levels.size())) {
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

Judgement Judge::judge(const Launch& launch) const { return judge(launch, compile(launch.files)); }

Judgement Judge::judge(const Launch& launch, std::shared_ptr<const ir::Program> program) const {
  return Hearing(gpu_, options_, launch, std::move(program)).conclude();
}

}  // namespace ptxrun
