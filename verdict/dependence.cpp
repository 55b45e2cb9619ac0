#include "verdict/dependence.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gpu/comparison.h"
#include "launch/values.h"

namespace ptxrun {
namespace {

using Kind = Dependence::Kind;

/// A seeded schedule runs each lane alone, and every waiting lane polls by itself.
constexpr uint64_t kScheduleSlowdown = 256;
/// For the ops that check and vary.
constexpr uint64_t kVariationSlowdown = 8;

struct Trial {
  Kind kind;
  uint64_t seed;
  bool lands_late = false;
};

/// The gravest first.
constexpr std::array<Trial, 7> kTrials = {{{Kind::kUndefined, 1},
                                           {Kind::kUndefined, 2},
                                           {Kind::kSchedule, 1, true},
                                           {Kind::kSchedule, 2},
                                           {Kind::kSchedule, 3, true},
                                           {Kind::kNanPayload, 1},
                                           {Kind::kNanPayload, 2}}};

InterpreterOptions options_for(const Trial& trial, InterpreterOptions options) {
  ops::Options& lowering = options.lowering;
  (trial.kind == Kind::kUndefined  ? lowering.variation
   : trial.kind == Kind::kSchedule ? lowering.schedule
                                   : lowering.nan_variation) = trial.seed;
  lowering.async = trial.lands_late ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly;
  const uint64_t slowdown = lowering.schedule != 0 ? kScheduleSlowdown : kVariationSlowdown;
  if (options.max_steps) options.max_steps = std::min(*options.max_steps, UINT64_MAX / slowdown) * slowdown;
  return options;
}

std::string cause_of(const Trial& trial) {
  if (trial.kind == Kind::kUndefined) return "other choices of the values that PTX leaves undefined";
  if (trial.kind == Kind::kNanPayload) return "other signs and payloads of NaN results";
  return fmt::format("--schedule {}{}", trial.seed, trial.lands_late ? " --async late" : "");
}

std::string effect_of(const Comparison& comparison, const Outcome& other) {
  if (other.fault) {
    const Fault& fault = *other.fault;
    return fmt::format("line {} faults ({}: {})", fault.stack.front().line, name_of(fault.kind),
                       fault.message.substr(0, fault.message.find('\n')));
  }
  if (!comparison.buffers.empty()) {
    const BufferDifference& difference = comparison.buffers.front();
    return fmt::format("{}[{}] changes", difference.buffer->name, difference.first.front().index);
  }
  return comparison.printed ? "the printed output changes" : "the outcome changes";
}

void mark_varied(const Launch& launch, const Outcome& plain, const Outcome& other, Dependence& dependence) {
  for (size_t index = 0; index < launch.buffers.size(); ++index) {
    const Buffer& buffer = launch.buffers[index];
    const size_t size = isa::bytes_of(buffer.type);
    for (size_t i = 0; i < element_count(buffer.type, buffer.data); ++i) {
      if (!plain.finished() || !other.finished() ||
          element_of(buffer.type, plain.buffers[index], i) != element_of(buffer.type, other.buffers[index], i))
        std::fill_n(dependence.varied[index].begin() + static_cast<ptrdiff_t>(i * size), size, true);
    }
  }
}

}  // namespace

Dependence dependence_of(const Launch& launch, const std::shared_ptr<const ir::Program>& program, const Outcome& plain,
                         const InterpreterOptions& options) {
  Dependence dependence;
  for (const Buffer& buffer : launch.buffers) dependence.varied.emplace_back(buffer.data.size());
  // It would only run out of steps again, more slowly.
  if (plain.fault && plain.fault->kind == FaultKind::kStepLimit) return dependence;
  for (const Trial& trial : kTrials) {
    const Outcome other = Interpreter(options_for(trial, options)).run(launch, program);
    if (!plain.finished() && !other.finished()) continue;
    const Comparison comparison = compare(launch, plain, other);
    if (comparison.verdict == Comparison::Verdict::kAgree) continue;
    if (!dependence) {
      dependence.kind = trial.kind;
      dependence.reason = fmt::format("{} with {}", effect_of(comparison, other), cause_of(trial));
    }
    mark_varied(launch, plain, other, dependence);
    if (!plain.finished() || !other.finished()) break;
  }
  return dependence;
}

}  // namespace ptxrun
