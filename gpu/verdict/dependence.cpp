#include "gpu/verdict/dependence.h"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/comparison.h"
#include "gpu/verdict/reruns.h"
#include "interp/launch/values.h"

namespace ptxrun {
namespace {

using Kind = Dependence::Kind;

std::string cause_of(const Reruns::Choice& choice) {
  if (choice.tests == Kind::kUndefined) return "other choices of the values that PTX leaves undefined";
  if (choice.tests == Kind::kNanPayload) return "other signs and payloads of NaN results";
  return fmt::format("--schedule {}{}", choice.seed, choice.is_async_late ? " --async late" : "");
}

std::string effect_of(const Comparison& comparison, const Outcome& other) {
  if (other.fault) {
    const Fault& fault = *other.fault;
    return fmt::format("{} faults ({}: {})", line_named(fault), name_of(fault.kind),
                       split_once(fault.message, '\n').first);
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
  Reruns reruns(launch, program, options);
  return dependence_of(launch, plain, reruns);
}

Dependence dependence_of(const Launch& launch, const Outcome& plain, Reruns& reruns) {
  Dependence dependence;
  for (const Buffer& buffer : launch.buffers) dependence.varied.emplace_back(buffer.data.size());
  // A rerun would only run out of steps again, more slowly.
  if (plain.fault && plain.fault->kind == FaultKind::kStepLimit) return dependence;
  for (size_t i = 0; i < Reruns::kChoices.size(); ++i) {
    const Reruns::Choice& choice = Reruns::kChoices[i];
    const Outcome& other = reruns.first(i + 1).back();
    if (!plain.finished() && !other.finished()) continue;
    const Comparison comparison = compare(launch, plain, other);
    if (comparison.agrees) continue;
    if (choice.tests > dependence.kind) {
      dependence.kind = choice.tests;
      dependence.reason = fmt::format("{} with {}", effect_of(comparison, other), cause_of(choice));
    }
    mark_varied(launch, plain, other, dependence);
    if (!plain.finished() || !other.finished()) break;
  }
  return dependence;
}

}  // namespace ptxrun
