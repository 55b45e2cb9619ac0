#include "gpu/verdict/expectation.h"

#include <algorithm>

#include "interp/launch/values.h"
#include "interp/numerics/float_format.h"

namespace ptxrun {
namespace {

using Kind = Dependence::Kind;

/// A NaN may have any payload, but must stay a NaN. In an integer buffer, only the canonical NaN is taken for one.
bool loses_nan(isa::Type type, Uint128 expected, Uint128 actual) {
  const size_t size = isa::bytes_of(type);
  if (size == 1 || size > sizeof(uint64_t) || type == isa::Type::kF16x2 || type == isa::Type::kBf16x2) return false;
  const numerics::Format format = size == 2 ? numerics::kF16 : size == 4 ? numerics::kF32 : numerics::kF64;
  const bool was_nan =
      isa::is_float(type) ? format.is_nan(static_cast<uint64_t>(expected)) : expected == format.canonical_nan();
  return was_nan && !format.is_nan(static_cast<uint64_t>(actual));
}

/// Copies the varied elements of `expected` to `actual`. Returns whether any of them differed.
bool restore_varied(const Buffer& buffer, const std::vector<bool>& varied, Kind kind, const Bytes& expected,
                    Bytes& actual) {
  const size_t size = isa::bytes_of(buffer.type);
  bool restored = false;
  for (size_t i = 0; i < element_count(buffer.type, expected); ++i) {
    const Uint128 ours = element_of(buffer.type, expected, i);
    const Uint128 theirs = element_of(buffer.type, actual, i);
    if (!varied[i * size] || within_ulps(buffer.type, ours, theirs, buffer.tolerance)) continue;
    if (kind == Kind::kNanPayload && loses_nan(buffer.type, ours, theirs)) continue;
    store_bits(std::span(actual).subspan(i * size, size), ours);
    restored = true;
  }
  // A few runs do not find every element that a race reaches, or every byte of a wider value.
  if (restored && (kind == Kind::kSchedule || size == 1)) actual = expected;
  return restored;
}

}  // namespace

Expectation::Expectation(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options)
    : launch_(launch),
      program_(std::move(program)),
      options_(std::move(options)),
      outcome_(Interpreter(options_).run(launch, program_)),
      reruns_(launch, program_, options_) {}

const Dependence& Expectation::dependence() {
  if (!dependence_) {
    Launch without_globals = launch_;
    without_globals.globals.clear();
    dependence_ = dependence_of(without_globals, outcome_, reruns_);
  }
  return *dependence_;
}

Expectation::Explanation Expectation::explain_dependence() {
  switch (dependence().kind) {
    case Kind::kNanPayload: return {Verdict::kNanPayload, "NaN payload"};
    case Kind::kSchedule: return {Verdict::kDependsOnSchedule, dependence().reason};
    case Kind::kUndefined: return {Verdict::kUndefined, dependence().reason};
    case Kind::kNone: break;
  }
  return {};
}

Comparison Expectation::compare_ignoring_varying_globals(Outcome& actual) {
  std::erase_if(actual.globals, [&](const auto& global) {
    const auto expected = outcome_.globals.find(global.first);
    if (expected == outcome_.globals.end() || expected->second == global.second) return false;
    return std::ranges::any_of(reruns().all(), [&](const Outcome& rerun) {
      return !rerun.finished() || rerun.globals.at(global.first) != expected->second;
    });
  });
  return compare(launch_, outcome_, actual);
}

Expectation::Explanation Expectation::mask_varying_results(Outcome& actual) {
  const Comparison comparison = compare_ignoring_varying_globals(actual);
  if (comparison.agrees || !dependence()) return {};
  bool masked = false;
  for (size_t i = 0; i < launch_.buffers.size(); ++i) {
    masked |= restore_varied(launch_.buffers[i], dependence().varied[i], dependence().kind, outcome_.buffers[i],
                             actual.buffers[i]);
  }
  const auto prints_otherwise = [&](const Outcome& rerun) {
    return !rerun.finished() || compare(launch_, outcome_, rerun).printed;
  };
  if (comparison.printed && std::ranges::any_of(reruns().all(), prints_otherwise)) {
    actual.printed = outcome_.printed;
    masked = true;
  }
  return masked ? explain_dependence() : Explanation();
}

Expectation::Explanation Expectation::explain_failure() {
  // A kernel that waits for a clock may reach the step limit when the clock is varied.
  const auto faults = [](const Outcome& rerun) { return rerun.fault && rerun.fault->kind != FaultKind::kStepLimit; };
  return std::ranges::any_of(reruns().all(), faults) ? explain_dependence() : Explanation();
}

bool Expectation::is_contradicted_by(Outcome actual) {
  if (!actual.finished()) return false;
  mask_varying_results(actual);
  return !compare(launch_, outcome_, actual).agrees;
}

}  // namespace ptxrun
