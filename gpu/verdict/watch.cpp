// The search for the first difference. Probes can change what the compiler does, so a run's logs are used only if that
// run still gives the wrong result.
#include "gpu/verdict/watch.h"

#include <algorithm>

#include "gpu/verdict/log_comparison.h"
#include "gpu/verdict/rounding.h"
#include "interp/compile.h"
#include "interp/ir/callers.h"
#include "interp/ir/source_frames.h"
#include "interp/kernel_arguments.h"
#include "interp/launch/values.h"

namespace ptxrun {
namespace {

using Differs = FirstDifference::Kind;

constexpr unsigned kMostRuns = 48;
constexpr Seconds kMostTime{60};
constexpr uint32_t kEntriesPerRun = 1U << 20;
constexpr uint32_t kMostEntriesPerThread = 1U << 18;
constexpr uint32_t kThreadsMeasured = 1U << 16;
constexpr uint64_t kStepsPerProbedStep = 32;

FirstDifference describe(const LogDifference& found, const Launch& launch, const ir::Program& program) {
  const Probe& probe = *found.probe;
  const Source& source = *probe.function->module->source;
  const auto block_threads = static_cast<uint32_t>(launch.block.volume());
  FirstDifference difference{.kind = Differs::kPath,
                             .file = source.name(),
                             .line = source.position_of(probe.instruction->text).line,
                             .instruction = single_spaced(probe.instruction->text),
                             .block = launch.grid.position_of(found.thread / block_threads),
                             .thread = launch.block.position_of(found.thread % block_threads),
                             .execution = found.execution};
  difference.source_frames = ir::nearest_source_frames(*probe.function, *probe.instruction);
  const ir::Function& kernel = find_kernel(program, launch.kernel);
  std::ranges::move(ir::callers_of(*probe.function, kernel).certain, std::back_inserter(difference.source_frames));
  if (found.kind == LogDifference::Kind::kPath) return difference;
  const bool is_half = probe.reg->type == isa::Type::kB128;
  difference.kind = Differs::kValue;
  difference.reg = probe.reg->name + (!is_half ? "" : probe.is_high_half ? " (high half)" : " (low half)");
  difference.type = is_half ? isa::Type::kB64 : probe.reg->type;
  difference.expected = found.expected;
  difference.actual = found.actual;
  // The few schedules that were tried may all have given this thread the same turn.
  if (probe.instruction->has(Effect::kAtomic))
    difference.note = "if threads contend here, this may only be another order of them";
  return difference;
}

class ProbeSearch {
 public:
  ProbeSearch(Gpu& gpu, Expectation& expectation, Compilation failing, std::optional<Compilation> passing)
      : gpu_(gpu),
        expectation_(expectation),
        launch_(expectation.launch()),
        failing_(std::move(failing)),
        passing_(std::move(passing)),
        threads_(static_cast<uint32_t>(std::min<uint64_t>(launch_.grid.volume() * launch_.block.volume(), INT32_MAX))) {
    // The probes take registers of their own.
    failing_.may_limit_registers = true;
    if (passing_) passing_->may_limit_registers = true;
  }

  FirstDifference find(const Outcome& wrong) {
    const std::vector<Probe> probes = probes_of(expectation_.program());
    if (probes.empty()) return {Differs::kNoRegister};
    plan_logs(probes, wrong);
    if (const std::optional<LogDifference> found = search(probes)) {
      FirstDifference difference = describe(*found, launch_, expectation_.program());
      if (was_hidden_) difference.note = "watching every instruction hides the bug, so it may begin earlier";
      return difference;
    }
    if (!obstacle_.empty()) return {Differs::kUnknown, obstacle_};
    return {was_hidden_ ? Differs::kHidden : Differs::kNoRegister};
  }

 private:
  struct ProbedRun {
    bool shows_the_bug = false;
    std::optional<LogDifference> found = {};
  };

  InterpreterOptions options_with_probes() const {
    return with_more_steps(expectation_.options(), kStepsPerProbedStep);
  }

  /// Guesses which thread wrote the first wrong element, assuming that each writes its own part of the buffer.
  uint32_t likely_thread(const Outcome& wrong) const {
    const Comparison comparison = compare(launch_, expectation_.outcome(), wrong);
    if (comparison.buffers.empty()) return 0;
    const auto& [buffer, count, first, is_global] = comparison.buffers.front();
    return static_cast<uint32_t>(Uint128{first.front().index} * threads_ / element_count(buffer->type, buffer->data));
  }

  /// Divides the threads among runs whose logs fit in memory, and puts the run with the likely thread first.
  void plan_logs(std::span<const Probe> probes, const Outcome& wrong) {
    const uint32_t likely = likely_thread(wrong);
    const LogLayout lengths{likely - likely % kThreadsMeasured, std::min(threads_, kThreadsMeasured), 0};
    const Outcome measured =
        Interpreter(options_with_probes()).run(with_probes(launch_, expectation_.program(), probes, lengths));
    uint32_t longest = 0;
    for (uint32_t thread = 0; has_logs(measured) && thread < lengths.threads; ++thread)
      longest = std::max(longest, log_of(thread, measured, probes, lengths).length);
    // Waiting loops may run for longer on the GPU, so the logs get spare room.
    const uint32_t capacity = std::min(longest, kMostEntriesPerThread) * 3 / 2 + 16;
    const uint32_t each = std::min(threads_, kEntriesPerRun / capacity);
    for (uint32_t first = 0; first < threads_; first += each)
      layouts_.push_back({first, std::min(each, threads_ - first), capacity});
    std::ranges::sort(layouts_, {}, [&](const LogLayout& layout) {
      return std::abs(int64_t{layout.first_thread / each} - int64_t{likely / each});
    });
  }

  /// If the probes hide the bug, this tries each half of them.
  std::optional<LogDifference> search(std::span<const Probe> probes) {
    std::optional<LogDifference> best;
    for (const LogLayout& layout : layouts_) {
      if (runs_++ >= kMostRuns || std::chrono::steady_clock::now() - start_ > kMostTime) {
        if (!was_hidden_ && obstacle_.empty()) obstacle_ = "watching every thread would take too long";
        break;
      }
      const auto [shows_the_bug, found] = run_probed(probes, layout);
      if (!shows_the_bug && !best && probes.size() > 1) {
        best = search(probes.first(probes.size() / 2));
        return best ? best : search(probes.subspan(probes.size() / 2));
      }
      if (found && (!best || found->rank() < best->rank())) best = found;
      if (!shows_the_bug || (best && best->kind != LogDifference::Kind::kReceived)) break;
    }
    return best;
  }

  ProbedRun run_probed(std::span<const Probe> probes, const LogLayout& layout) {
    const Launch watched = with_probes(launch_, expectation_.program(), probes, layout);
    const Outcome actual = gpu_.run(watched, failing_);
    if (!has_logs(actual)) {
      obstacle_ =
          actual.finished() ? "the driver does not give globals back" : "the watched kernel fails: " + actual.message;
      return {};
    }
    if (!expectation_.is_contradicted_by(actual)) {
      was_hidden_ = true;
      return {};
    }
    Expectation expected(watched, compile(watched.files), options_with_probes());
    if (!has_logs(expected.outcome())) {
      obstacle_ = "the interpreter cannot finish the watched kernel";
      return {};
    }
    Outcome passed = passing_ ? gpu_.run(watched, *passing_) : Outcome();
    if (has_logs(passed) && expectation_.is_contradicted_by(passed)) passed = {};
    const auto difference_given = [&](std::span<const Outcome> reruns) {
      std::vector<const Outcome*> right = {&passed};
      for (const Outcome& rerun : reruns) right.push_back(&rerun);
      std::erase_if(right, [](const Outcome* outcome) { return !has_logs(*outcome); });
      return likeliest_difference(probes, layout, expected.outcome(), right, actual);
    };
    return {true,
            difference_given(expected.reruns().quick()) ? difference_given(expected.reruns().all()) : std::nullopt};
  }

  std::optional<LogDifference> likeliest_difference(std::span<const Probe> probes, const LogLayout& layout,
                                                    const Outcome& expected, std::span<const Outcome* const> right,
                                                    const Outcome& actual) {
    std::optional<LogDifference> best;
    for (uint32_t thread = 0; thread < layout.threads; ++thread) {
      const auto log_in = [&](const Outcome* outcome) { return log_of(thread, *outcome, probes, layout); };
      const ThreadLog ours = log_in(&expected);
      if (ours.length > layout.capacity) obstacle_ = "a thread runs too long to watch it to its end";
      std::vector<ThreadLog> others(right.size());
      std::ranges::transform(right, others.begin(), log_in);
      std::optional<LogDifference> found = compare_logs(probes, ours, others, log_in(&actual));
      if (!found) continue;
      found->thread = layout.first_thread + thread;
      if (!best || found->rank() < best->rank()) best = found;
    }
    return best;
  }

  Gpu& gpu_;
  Expectation& expectation_;
  const Launch& launch_;
  Compilation failing_;
  std::optional<Compilation> passing_;
  uint32_t threads_;
  std::vector<LogLayout> layouts_;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  unsigned runs_ = 0;
  bool was_hidden_ = false;
  std::string obstacle_;  ///< The latest reason why the search was incomplete.
};

}  // namespace

FirstDifference watch(Gpu& gpu, Expectation& expectation, const Outcome& wrong, const Compilation& failing,
                      const std::optional<Compilation>& passing) try {
  // Probes change which instructions are fused, so contraction is ruled out if the bug survives that.
  if (const std::optional<Launch> pinned = with_rounding_pinned(expectation.launch(), expectation.program())) {
    Expectation unfused(*pinned, compile(pinned->files), expectation.options());
    const Outcome outcome = gpu.run(*pinned, failing);
    if (unfused.outcome().finished() && unfused.is_contradicted_by(outcome))
      return ProbeSearch(gpu, unfused, failing, passing).find(outcome);
  }
  return ProbeSearch(gpu, expectation, failing, passing).find(wrong);
} catch (const InvalidPtx& error) {
  return {Differs::kUnknown, "the kernel cannot take probes: " + error.errors.front().message};
}

}  // namespace ptxrun
