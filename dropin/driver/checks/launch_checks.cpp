#include "dropin/driver/checks/launch_checks.h"

#include "dropin/driver/checks/launch_sites.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/settings.h"
#include "interp/sanitize/heap.h"
#include "interp/sanitize/places.h"

namespace ptxrun::dropin {
namespace {

CUresult result_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::kOutOfBounds:
    case FaultKind::kStackOverflow: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case FaultKind::kMisaligned: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case FaultKind::kTensorMemoryLeak: return CUDA_ERROR_TENSOR_MEMORY_LEAK;
    case FaultKind::kBadFunctionAddress: return CUDA_ERROR_INVALID_PC;
    case FaultKind::kDeadlock:
    case FaultKind::kTimeout:
    case FaultKind::kInterrupted:
    case FaultKind::kStepLimit: return CUDA_ERROR_LAUNCH_TIMEOUT;
    case FaultKind::kAssertion: return CUDA_ERROR_ASSERT;
    case FaultKind::kIllegalInstruction: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case FaultKind::kUnimplemented: return CUDA_ERROR_NOT_SUPPORTED;
    case FaultKind::kTrap: break;
  }
  return CUDA_ERROR_LAUNCH_FAILED;
}

/// The sanitizers that no launch is using, the latest last. Each serves one module. A suite may load thousands of
/// those, so only a few are kept.
using IdleSanitizers = std::vector<std::pair<const CUmod_st*, std::unique_ptr<sanitize::Sanitizer>>>;

std::unique_ptr<sanitize::Sanitizer> borrow_sanitizer(const CUmod_st& module) {
  auto& idle = the<IdleSanitizers>();
  const auto own = std::ranges::find(idle, &module, &IdleSanitizers::value_type::first);
  if (own == idle.end()) {
    return std::make_unique<sanitize::Sanitizer>(sanitize::Options{.ends_program = false,
                                                                   .keeps_going = keeps_going(),
                                                                   .heap = &the<sanitize::HeapBlocks>(),
                                                                   .carried_taints = &carried_taints()});
  }
  std::unique_ptr<sanitize::Sanitizer> sanitizer = std::move(own->second);
  idle.erase(own);
  return sanitizer;
}

void return_sanitizer(const CUmod_st& module, std::unique_ptr<sanitize::Sanitizer> sanitizer) {
  constexpr size_t kMostIdle = 32;
  auto& idle = the<IdleSanitizers>();
  if (idle.size() == kMostIdle) idle.erase(idle.begin());
  idle.emplace_back(&module, std::move(sanitizer));
}

void report_of_running_launch(sanitize::Report report) {
  add_running_launch(report);
  report_finding(std::move(report));
}

}  // namespace

LaunchChecks::LaunchChecks(const CUfunc_st& function) : function_(function) {
  if (!function.module->options.observed) return;
  sanitizer_ = borrow_sanitizer(*function.module);
  sanitizer_->reports.on_new = report_of_running_launch;
  note_launch_of(function.name);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the sanitizer's memory has been freed before the message needs any.
LaunchChecks::~LaunchChecks() {
  if (sanitizer_ == nullptr) return;
  sanitizer_.reset();
  if (function_.module->context->sticky_error == CUDA_SUCCESS)
    report_unchecked("a launch of " + display_name(function_.name) + " did not run to its end");
}

std::vector<machine::Observer*> LaunchChecks::observers() const {
  return sanitizer_ != nullptr ? sanitizer_->observers() : std::vector<machine::Observer*>();
}

void LaunchChecks::report_repeats() {
  for (const sanitize::Report& repeat : sanitizer_->reports.repeats()) report_of_running_launch(repeat);
  sanitizer_->reports.clear();
}

void LaunchChecks::finish() {
  if (sanitizer_ == nullptr) return;
  report_repeats();
  return_sanitizer(*function_.module, std::move(sanitizer_));
}

CUresult LaunchChecks::fail(const Fault& fault) {
  if (sanitizer_ != nullptr) report_repeats();
  sanitizer_.reset();
  report_finding(fault);
  return result_of(fault.kind);
}

void forget_sanitizers_of(const CUmod_st& module) {
  std::erase_if(the<IdleSanitizers>(), [&](const auto& idle) { return idle.first == &module; });
}

}  // namespace ptxrun::dropin
