// Running a kernel on the interpreter, when its turn has come.
#include <thread>
#include <utility>

#include "dropin/driver/checks/launch_checks.h"
#include "dropin/driver/departures.h"
#include "dropin/driver/device_runtime.h"
#include "dropin/driver/device_timer.h"
#include "dropin/driver/host_kernels.h"
#include "dropin/driver/idleness.h"
#include "dropin/driver/inspection.h"
#include "dropin/driver/launches.h"
#include "dropin/driver/metering.h"
#include "dropin/driver/multicast.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/peers.h"
#include "dropin/driver/settings.h"
#include "interp/machine/host.h"
#include "interp/machine/supervisor.h"

namespace ptxrun::dropin {
namespace {

void run_with_children(std::deque<Work> pending, CUctx_st& context);

/// What a running kernel asks of the driver: turns for other work, the time, the device runtime, and the other devices.
class KernelHost final : public machine::Host {
 public:
  explicit KernelHost(CUmod_st& module) : runtime(module), context_(*module.context) { follow_bindings(); }

  // A launch that runs in its call is not in its stream's queue, so it must keep the lock that holds later work back.
  void let_others_run() override {
    if (!is_on_stream_thread()) return;
    run_children();
    dropin::let_others_run();
    follow_bindings();
  }
  void share_time() override {
    if (!is_on_stream_thread()) return;
    run_children();
    dropin::let_others_run(std::chrono::milliseconds(20));
    follow_bindings();
  }
  bool wait_for_change(const std::function<bool()>& has_changed) override {
    run_children();
    IdleDetector idleness;
    bool is_deadlocked = false;
    wait_until([&] {
      if (has_changed()) return true;
      // After a fault, the work that was to write the memory never runs.
      return is_deadlocked = context_.sticky_error != CUDA_SUCCESS || idleness.has_all_stopped();
    });
    follow_bindings();
    return !is_deadlocked;
  }
  void keep_pace(uint64_t slept) override {
    constexpr auto kMinSleep = std::chrono::microseconds(100);
    const auto end = timer_.start() + std::chrono::nanoseconds(slept);
    if (end > std::chrono::steady_clock::now() + kMinSleep)
      run_program_code([&] { std::this_thread::sleep_until(end); });
    follow_bindings();
  }
  uint64_t read_timer(uint64_t time) override { return timer_.read(time); }
  uint64_t call(std::string_view name, const machine::Step& step, uint32_t thread,
                std::span<const Uint128> arguments) override {
    return runtime.call(name, {step, thread, arguments});
  }

  machine::DeviceNumber device() const override { return context_.device; }
  std::string why_unreachable(uint64_t address, uint64_t size, bool writes) const override {
    return why_unreachable_from(context_, address, size, writes);
  }
  std::optional<machine::Replicas> replicas_at(uint64_t address, bool writes) const override {
    return replicas_seen_from(context_, address, writes);
  }

  DeviceRuntime runtime;

 private:
  void run_children() { run_with_children(std::exchange(runtime.children, {}), context_); }

  CUctx_st& context_;
  DeviceTimer timer_;
};

uint64_t stack_limit_for(const CUfunc_st& function, CUctx_st& context) {
  context.largest_static_stack = std::max(context.largest_static_stack, function.code().static_stack_bytes());
  return std::max<uint64_t>(context.largest_static_stack, limit_of(context, CU_LIMIT_STACK_SIZE));
}

/// Returns the work that the kernel has left to be done, in order.
std::deque<Work> run(const KernelLaunch& launch) {
  constexpr size_t kMaxHeldText = 1 << 20;
  if (run_if_host_kernel(launch)) return {};
  CUmod_st& module = *launch.function->module;
  CUctx_st& context = *module.context;
  KernelHost host(module);
  KernelCall call = call_of(launch);
  call.print = [&](std::string_view text) {
    context.printed += text;
    if (context.printed.size() > kMaxHeldText) flush_printed(context);
  };
  call.holds_printed_text = false;
  const Settings settings = Settings::from_environment();
  call.max_steps = settings.max_steps;
  machine::Supervisor supervisor({.timeout = settings.timeout, .flush = [&] {
                                    flush_printed(context);
                                    std::fflush(stdout);
                                  }});
  call.supervisor = &supervisor;
  call.stack_limit = stack_limit_for(*launch.function, context);
  call.id = ++context.launches;
  call.host = &host;
  launch.function->has_run = true;
  inspect(*launch.function, call);

  LaunchChecks checks(*launch.function);
  call.observers = checks.observers();
  LaunchAccesses accesses(launch.function->name, call.observers);
  // It ends before the supervisor does, which lets a signal through that may end the process.
  const MeteredLaunch metered_launch(*launch.function, call);
  machine::DepartureLog departures;
  call.departures = &departures;
  try {
    module.loaded.launch(launch.function->kernel, call);
    mention_departures(notes_in(departures, module.options.profile.compiler));
  } catch (const Fault& fault) {
    mention_departures(notes_in(departures, module.options.profile.compiler));
    flush_printed(context);
    // A kernel that waited for one that faulted is only a victim.
    if (fault.kind == FaultKind::kDeadlock) require_no_fault(context);
    throw ApiError{checks.fail(fault)};
  }
  checks.finish();
  accesses.finish();
  std::deque<Work> left = std::move(host.runtime.children);
  std::ranges::move(host.runtime.tail, std::back_inserter(left));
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

/// Whether a thread runs each instruction at most once.
struct Straightness {
  explicit Straightness(const machine::Kernel& kernel) : is_straight(kernel.functions.size() == 1) {
    const ir::Function& entry = *kernel.entry().function;
    for (size_t i = 0; i < entry.body.size(); ++i) {
      for (const ir::Operand& operand : entry.body[i].operands) {
        for (const uint32_t label : operand.labels) is_straight &= entry.labels[label].position > i;
      }
    }
  }

  bool is_straight;
};

}  // namespace

bool can_run_in_call(const KernelLaunch& launch) {
  constexpr uint64_t kMostBlocks = 16;
  const CUfunc_st& function = *launch.function;
  if (!function.has_run || launch.grid.volume() > kMostBlocks || is_sanitizing() || is_inspecting()) return false;
  const machine::Kernel& kernel = function.code();
  return !kernel.needs_one_core && kernel.analysis<Straightness>().is_straight;
}

void perform(const KernelLaunch& launch) { run_with_children(run(launch), *launch.function->module->context); }

}  // namespace ptxrun::dropin
