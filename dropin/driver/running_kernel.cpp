// Running a kernel on the interpreter, when its turn has come.
#include <utility>

#include "dropin/driver/device_runtime.h"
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

void run_with_children(std::deque<Work> pending, CUctx_st& context);

/// One kernel, from its start to its last block's end.
class Surroundings final : public machine::Host {
 public:
  explicit Surroundings(CUmod_st& module) : runtime(module), context_(*module.context) {}

  void let_others_run() override {
    run_with_children(std::exchange(runtime.children, {}), context_);
    dropin::let_others_run();
  }
  uint64_t call(std::string_view name, const machine::Step& step, uint32_t thread,
                std::span<const Uint128> arguments) override {
    return runtime.call(name, {step, thread, arguments});
  }

  DeviceRuntime runtime;

 private:
  CUctx_st& context_;
};

/// Returns the work that the kernel has left to be done, in order.
std::deque<Work> run(const KernelLaunch& launch) {
  constexpr size_t kMostHeldText = 1 << 20;
  CUmod_st& module = *launch.function->module;
  CUctx_st& context = *module.context;
  Surroundings surroundings(module);
  KernelCall call = call_of(launch);
  call.print = [&](std::string_view text) {
    context.printed += text;
    if (context.printed.size() > kMostHeldText) flush_printed(context);
  };
  call.max_steps = Settings::from_environment().max_steps;
  call.id = ++context.launches;
  call.host = &surroundings;
  launch.function->has_run = true;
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
  std::deque<Work> left = std::move(surroundings.runtime.children);
  std::ranges::move(surroundings.runtime.tail, std::back_inserter(left));
  return left;
}

/// Depth first, since a kernel is not over until its children are. It may launch itself without end, so no recursion.
void run_with_children(std::deque<Work> pending, CUctx_st& context) {
  while (!pending.empty() && context.sticky_error == CUDA_SUCCESS) {
    const Work work = std::move(pending.front());
    pending.pop_front();
    if (const auto* const launch = std::get_if<KernelLaunch>(&work)) {
      std::deque<Work> left = run(*launch);
      std::move(left.rbegin(), left.rend(), std::front_inserter(pending));
    } else {
      perform(context, work);
    }
  }
}

}  // namespace

void perform(const KernelLaunch& launch) { run_with_children(run(launch), *launch.function->module->context); }

}  // namespace ptxrun::dropin
