#include "dropin/driver/checks/launch_checks.h"

#include "dropin/driver/checks/findings.h"
#include "dropin/driver/checks/unwritten.h"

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

std::unique_ptr<sanitize::Sanitizer> borrow_sanitizer(CUmod_st& module) {
  if (module.sanitizers.empty()) {
    module.sanitizers.push_back(std::make_unique<sanitize::Sanitizer>(
        sanitize::Options{.ends_program = false, .carried_taints = &carried_taints()}));
    module.sanitizers.back()->reports.on_new = [](const sanitize::Report& report) { report_finding(report); };
  }
  auto sanitizer = std::move(module.sanitizers.back());
  module.sanitizers.pop_back();
  return sanitizer;
}

}  // namespace

LaunchChecks::LaunchChecks(const CUfunc_st& function)
    : module_(*function.module), sanitizer_(module_.options.observed ? borrow_sanitizer(module_) : nullptr) {}

std::vector<machine::Observer*> LaunchChecks::observers() const {
  return sanitizer_ != nullptr ? sanitizer_->observers() : std::vector<machine::Observer*>();
}

void LaunchChecks::finish() {
  if (sanitizer_ != nullptr) module_.sanitizers.push_back(std::move(sanitizer_));
}

CUresult LaunchChecks::fail(const Fault& fault) {
  report_finding(to_string(fault));
  return result_of(fault.kind);
}

}  // namespace ptxrun::dropin
