// Running a kernel on the interpreter, when its turn has come.
#include "dropin/driver/inspection.h"
#include "dropin/driver/launches.h"
#include "dropin/driver/settings.h"
#include "interp/machine/host.h"

namespace ptxrun::dropin {
namespace {

CUresult result_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::kOutOfBounds: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case FaultKind::kMisaligned: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case FaultKind::kStackOverflow: return CUDA_ERROR_HARDWARE_STACK_ERROR;
    case FaultKind::kDeadlock:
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
    module.sanitizers.push_back(std::make_unique<sanitize::Sanitizer>(false));
    module.sanitizers.back()->reports.on_new = [](const sanitize::Report& report) {
      complain(to_string(report));
      note_finding();
    };
  }
  auto sanitizer = std::move(module.sanitizers.back());
  module.sanitizers.pop_back();
  return sanitizer;
}

class Surroundings final : public machine::Host {
  void let_others_run() override { dropin::let_others_run(); }
};

}  // namespace

void perform(const KernelLaunch& launch) {
  constexpr size_t kMostHeldText = 1 << 20;
  CUmod_st& module = *launch.function->module;
  CUctx_st& context = *module.context;
  Surroundings surroundings;
  KernelCall call = call_of(launch);
  call.print = [&](std::string_view text) {
    if ((context.printed += text).size() > kMostHeldText) flush_printed(context);
  };
  call.max_steps = Settings::from_environment().max_steps;
  call.id = ++context.launches;
  call.host = &surroundings;
  inspect(*launch.function, call);

  auto sanitizer = module.options.observed ? borrow_sanitizer(module) : nullptr;
  if (sanitizer != nullptr) call.observers = sanitizer->observers();
  try {
    module.loaded.launch(launch.function->kernel, call);
  } catch (const Fault& fault) {
    if (sanitizer != nullptr) note_finding();
    flush_printed(context);
    refuse(result_of(fault.kind), to_string(fault));
  }
  if (sanitizer != nullptr) module.sanitizers.push_back(std::move(sanitizer));
}

}  // namespace ptxrun::dropin
