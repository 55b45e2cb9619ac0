#include "interp/machine/system_calls.h"

#include <fmt/format.h>

#include "interp/machine/cluster.h"
#include "interp/machine/host.h"
#include "interp/machine/spin_detector.h"

namespace ptxrun::machine {

uint64_t run_system_call(const Code& callee, const Step& step, uint32_t thread, std::span<const Uint128> arguments) {
  if (SpinDetector* const detector = step.block.grid.spin_detector) detector->note_progress();
  if (callee.system_call != ir::SystemCall::kDeviceRuntime)
    return run_system_call(*callee.system_call, step, thread, arguments);
  if (Host* const host = step.block.config.host) {
    const uint64_t result = host->call(callee.function->name, step, thread, arguments);
    step.block.grid.regions = {};
    return result;
  }
  throw ThreadFault{FaultKind::kUnimplemented, thread,
                    fmt::format("{} works only under 'ptxrun exec'", callee.function->name)};
}

uint64_t run_system_call(ir::SystemCall call, const Step& step, uint32_t thread, std::span<const Uint128> arguments) {
  GlobalMemory& memory = step.block.config.memory;
  const auto argument = [&](size_t index) {
    return index < arguments.size() ? static_cast<uint64_t>(arguments[index]) : 0;
  };
  switch (call) {
    case ir::SystemCall::kPrintf: return run_printf(step, thread, argument(0), argument(1));
    case ir::SystemCall::kMalloc: {
      const Host* const host = step.block.config.host;
      const auto address = memory.allocate(argument(0), GlobalMemory::Kind::kHeap, "a block from malloc", 1,
                                           host != nullptr ? host->device() : DeviceNumber());
      if (address) step.block.config.observers.tell<&Observer::on_malloc>(step, thread, *address);
      return address.value_or(0);
    }
    case ir::SystemCall::kFree:
      if (argument(0) != 0) step.block.config.observers.tell<&Observer::on_free>(step, thread, argument(0));
      // Work that has yet to complete may point into the block.
      for (Cluster* cluster : step.block.grid.resident) cluster->complete_async_work();
      step.block.grid.regions = {};
      if (argument(0) == 0 || memory.free(argument(0), GlobalMemory::Kind::kHeap)) return 0;
      throw ThreadFault{FaultKind::kOutOfBounds, thread,
                        fmt::format("free of {:#x}, which is not a live block from malloc", argument(0))};
    case ir::SystemCall::kDeviceRuntime:
    case ir::SystemCall::kAssertFail: break;
  }
  const auto text = [&](size_t index) {
    return argument(index) != 0 ? read_string(step, thread, argument(index)) : "";
  };
  throw ThreadFault{FaultKind::kAssertion, thread,
                    fmt::format("'{}' in {} at {}:{}", text(0), text(3), text(1), argument(2))};
}

}  // namespace ptxrun::machine
