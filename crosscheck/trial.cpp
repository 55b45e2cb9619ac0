#include "crosscheck/trial.h"

#include <algorithm>

#include "dropin/capture/kernel_needs.h"
#include "gpu/verdict/insertions.h"
#include "gpu/verdict/reruns.h"
#include "gpu/verdict/rounding.h"
#include "interp/launch/addresses.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::crosscheck {
namespace {

using enum Verdict;

bool has_instruction(const ir::Program& program, bool (*is_wanted)(const ir::Instruction&)) {
  bool found = false;
  for_each_instruction(
      program, [&](const ir::Function& /*function*/, const ir::Instruction& each) { found |= is_wanted(each); });
  return found;
}

/// A small integer, of either sign, is a subnormal or a NaN when it is read as a float.
bool may_be_float(Uint128 bits, size_t size) {
  const auto top = static_cast<uint8_t>(bits >> (8 * size - 8)) & 0x7F;
  return top != 0 && top != 0x7F;
}

}  // namespace

Trial::Trial(const Launch& launch, std::shared_ptr<const ir::Program> program, InterpreterOptions options,
             Outcome actual)
    : launch_(launch),
      program_(std::move(program)),
      options_(std::move(options)),
      footprint_(launch, options_.buffer_addresses),
      actual_(std::move(actual)) {
  InterpreterOptions watched = options_;
  if (!options_.sample.empty() || has_instruction(*program_, adds_floats_atomically)) watched.observers = {&footprint_};
  expected_ = Interpreter(watched).run(launch, program_);
  if (!expected_.finished() || !actual_.finished()) return;
  // What a kernel prints goes to the program's own output.
  actual_.printed = expected_.printed;
  if (!options_.sample.empty()) footprint_.keep_own_results(expected_, actual_);
  has_other_sums_ = footprint_.excuse_sums(expected_, actual_);
  excuse_tensor_maps();
}

/// The bits of those that a kernel makes are opaque.
void Trial::excuse_tensor_maps() {
  using isa::TensorMap;
  if (!has_instruction(*program_, capture::uses_tensor_map)) return;
  for (size_t i = 0; i < launch_.buffers.size(); ++i) {
    const Bytes& ours = expected_.buffers[i];
    for (size_t at = 0; at + TensorMap::kBytes <= ours.size(); at += TensorMap::kAlignment) {
      // A map starts with its tensor's address, which the outcome has made portable.
      const uint64_t address = load_as<uint64_t>(&ours[at]) - portable_address(0, 0);
      if (address >> kPortableOffsetBits >= launch_.buffers.size()) continue;
      auto bytes = load_as<TensorMap::Encoded>(&ours[at]);
      store_as(bytes.data(), address & low_bits(kPortableOffsetBits));
      if (!TensorMap::decode(bytes.data()).problem()) std::copy_n(&ours[at], bytes.size(), &actual_.buffers[i][at]);
    }
  }
}

bool Trial::threads_communicate() const {
  return has_instruction(*program_, [](const ir::Instruction& each) { return each.has(Effect::kAtomic); });
}

Judgement Trial::first_judgement() const {
  Judgement judgement{.level = kHighestLevel, .comparison = compare(launch_, expected_, actual_)};
  for (auto [to, from] : {std::pair(&judgement.expected, &expected_), {&judgement.actual, &actual_}})
    *to = {.status = from->status, .message = from->message, .fault = from->fault};
  if (actual_.status == Outcome::Status::kTimedOut) {
    const bool is_stuck_too = expected_.fault && expected_.fault->kind == FaultKind::kStepLimit;
    judgement.verdict = expected_.finished() || is_stuck_too ? kKernelHang : kUndefined;
  } else if (!expected_.finished()) {
    judgement.verdict = expected_.fault && expected_.fault->kind == FaultKind::kStepLimit ? kStepLimit : kUndefined;
  } else if (!actual_.finished()) {
    judgement.verdict = kGpuFault;
  } else if (!judgement.comparison.agrees) {
    judgement.verdict = kMiscompile;
  } else if (has_other_sums_) {
    judgement.verdict = kOrder;
    judgement.reason = "order of atomic sums";
  }
  if (expected_.fault && judgement.verdict == kUndefined) judgement.reason = name_of(expected_.fault->kind);
  return judgement;
}

Judgement Trial::full_judgement() const {
  Judgement judgement = judge_recording(launch_, program_, options_, actual_);
  if (judgement.verdict == kDependsOnSchedule || judgement.verdict == kUndefined) blame_kernel_or_allow(judgement);
  if (is_fine(judgement.verdict) && !judgement.expected.departures.empty()) judgement.verdict = kDeparture;
  return judgement;
}

/// A whole program may well read a clock, or hand out work with atomics.
void Trial::blame_kernel_or_allow(Judgement& judgement) const {
  sanitize::Sanitizer sanitizer({.ends_program = false});
  InterpreterOptions sanitized = options_;
  sanitized.observers = sanitizer.observers();
  Interpreter(sanitized).run(launch_, program_);
  if (!sanitizer.reports.all().empty()) {
    judgement.expected.message = to_string(sanitizer.reports.all().front());
  } else if (!actual_.finished()) {
    return;
  } else if (judgement.verdict == kDependsOnSchedule && footprint_.has_sums() && varies_only_in_sums()) {
    judgement.verdict = kMiscompile;
    judgement.reason = "no order of the atomic sums explains it";
  } else {
    judgement.reason = judgement.verdict == kUndefined ? "values that PTX leaves open" : "order of threads";
    judgement.verdict = kOrder;
  }
}

bool Trial::varies_only_in_sums() const {
  Reruns reruns(launch_, program_, options_);
  return std::ranges::all_of(reruns.all(), [&](Outcome rerun) {
    if (rerun.finished()) footprint_.excuse_sums(expected_, rerun);
    return compare(launch_, expected_, rerun).agrees;
  });
}

bool Trial::differs_by_rounding() const {
  for (const BufferDifference& difference : compare(launch_, expected_, actual_).buffers) {
    const size_t size = isa::bytes_of(difference.buffer->type);
    const auto may_be_rounded = [&](const BufferDifference::Element& element) {
      return size < sizeof(float) || may_be_float(element.interpreter, size) || may_be_float(element.gpu, size);
    };
    if (!isa::is_float(difference.buffer->type) && std::ranges::none_of(difference.first, may_be_rounded)) return false;
  }
  return is_within_rounding(launch_, *program_, options_, expected_, actual_);
}

}  // namespace ptxrun::crosscheck
