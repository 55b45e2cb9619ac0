#include "gpu/verdict/reruns.h"

#include <algorithm>

namespace ptxrun {
namespace {

using Varied = Reruns::Varied;

/// A seeded schedule runs each lane alone, and every waiting lane polls by itself.
constexpr uint64_t kScheduleSlowdown = 256;
/// For the ops that check and vary.
constexpr uint64_t kVariationSlowdown = 8;

InterpreterOptions options_for(const Reruns::Choice& choice, InterpreterOptions options) {
  ops::Options& lowering = options.lowering;
  (choice.varied == Varied::kValues ? lowering.variation
   : choice.varied == Varied::kNans ? lowering.nan_variation
                                    : lowering.schedule) = choice.seed;
  lowering.async = choice.lands_late ? ops::AsyncSchedule::kLate : ops::AsyncSchedule::kEarly;
  return with_more_steps(options, lowering.schedule != 0 ? kScheduleSlowdown : kVariationSlowdown);
}

}  // namespace

const std::array<Reruns::Choice, 7> Reruns::kChoices = {{{Varied::kValues, 1},
                                                         {Varied::kValues, 2},
                                                         {Varied::kNans, 1},
                                                         {Varied::kNans, 2},
                                                         {Varied::kSchedule, 1, true},
                                                         {Varied::kSchedule, 2},
                                                         {Varied::kSchedule, 3, true}}};

InterpreterOptions with_more_steps(InterpreterOptions options, uint64_t factor) {
  if (options.max_steps) options.max_steps = std::min(*options.max_steps, UINT64_MAX / factor) * factor;
  return options;
}

std::span<const Outcome> Reruns::first(size_t count) {
  outcomes_.reserve(kChoices.size());  // So that earlier spans stay valid.
  while (outcomes_.size() < count)
    outcomes_.push_back(Interpreter(options_for(kChoices.at(outcomes_.size()), options_)).run(launch_, program_));
  return std::span(outcomes_).first(count);
}

std::span<const Outcome> Reruns::quick() {
  return first(static_cast<size_t>(std::ranges::find(kChoices, Varied::kSchedule, &Choice::varied) - kChoices.begin()));
}

}  // namespace ptxrun
