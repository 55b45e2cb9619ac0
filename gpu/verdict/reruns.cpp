#include "gpu/verdict/reruns.h"

#include <algorithm>

namespace ptxrun {
namespace {

using Kind = Dependence::Kind;

/// A seeded schedule runs each lane alone, and every waiting lane polls by itself.
constexpr uint64_t kScheduleSlowdown = 256;
/// Varying the undefined values adds ops to the kernel.
constexpr uint64_t kVariationSlowdown = 8;

InterpreterOptions options_for(const Reruns::Choice& choice, InterpreterOptions options) {
  ops::Options& lowering = options.lowering;
  (choice.tests == Kind::kUndefined    ? lowering.variation
   : choice.tests == Kind::kNanPayload ? lowering.nan_variation
                                       : lowering.schedule) = choice.seed;
  lowering.async = choice.is_async_late ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly;
  return with_more_steps(options, lowering.schedule != 0 ? kScheduleSlowdown : kVariationSlowdown);
}

}  // namespace

const std::array<Reruns::Choice, 7> Reruns::kChoices = {{{Kind::kUndefined, 1},
                                                         {Kind::kUndefined, 2},
                                                         {Kind::kNanPayload, 1},
                                                         {Kind::kNanPayload, 2},
                                                         {Kind::kSchedule, 1, true},
                                                         {Kind::kSchedule, 2},
                                                         {Kind::kSchedule, 3, true}}};

InterpreterOptions with_more_steps(InterpreterOptions options, uint64_t factor) {
  if (options.max_steps) options.max_steps = std::min(*options.max_steps, UINT64_MAX / factor) * factor;
  return options;
}

std::span<const Outcome> Reruns::first(size_t count) {
  outcomes_.reserve(kChoices.size());  // This keeps earlier spans valid.
  while (outcomes_.size() < count)
    outcomes_.push_back(Interpreter(options_for(kChoices.at(outcomes_.size()), options_)).run(launch_, program_));
  return std::span(outcomes_).first(count);
}

std::span<const Outcome> Reruns::quick() {
  return first(static_cast<size_t>(std::ranges::find(kChoices, Kind::kSchedule, &Choice::tests) - kChoices.begin()));
}

}  // namespace ptxrun
