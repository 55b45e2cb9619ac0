#include "interp/loaded_program.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/machine/grid.h"
#include "interp/ops/lower.h"
#include "support/errors.h"

namespace ptxrun {

constexpr uint64_t kWorkspaceBytes = 8;

LoadedProgram::LoadedProgram(std::shared_ptr<const ir::Program> program, machine::GlobalMemory& memory,
                             ops::Options options, const machine::Image* sibling)
    : program_(std::move(program)),
      memory_(memory),
      options_(options),
      image_(*program_, memory, options.profile.compiler, options.stands_alone, sibling) {}

const machine::Kernel& LoadedProgram::lowered(const ir::Function& kernel) {
  std::unique_ptr<machine::Kernel>& entry = kernels_[&kernel];
  if (entry == nullptr) entry = ops::lower_kernel(image_, kernel, options_);
  return *entry;
}

void LoadedProgram::launch(const ir::Function& kernel, const KernelCall& call) {
  const isa::Limits& limits = profile().limits;
  const LaunchShape shape = check_launch(kernel, call, limits);
  const machine::Kernel& code = lowered(kernel);
  if (uint64_t{code.static_shared_bytes} + call.shared_bytes > limits.max_shared_bytes) {
    throw BadInput(fmt::format("{} static and {} dynamic bytes of shared memory exceed a block's {} on {}",
                               code.static_shared_bytes, call.shared_bytes, limits.max_shared_bytes, profile().id));
  }
  const machine::OwnedAllocation parameters(memory_, code.parameter_bytes, machine::GlobalMemory::Kind::kReadOnly,
                                            "the kernel's parameters");
  for (size_t i = 0; i < call.arguments.size(); ++i)
    std::ranges::copy(call.arguments[i], &parameters.bytes()[code.parameter_offsets[i]]);
  machine::LaunchConfig config{.kernel = code,
                               .memory = memory_,
                               .blocks = shape.grid,
                               .threads = call.block,
                               .cluster = shape.cluster,
                               .dynamic_shared_bytes = call.shared_bytes,
                               .parameters = parameters.address(),
                               .id = call.id,
                               .print = call.print,
                               .holds_printed_text = call.holds_printed_text,
                               .max_steps = call.max_steps,
                               .completes_late = options_.async == ops::AsyncSchedule::kLate,
                               .schedule = machine::Variation(options_.schedule),
                               .variation = machine::Variation(options_.variation),
                               .observers = machine::Observers(call.observers),
                               .host = call.host,
                               .supervisor = call.supervisor,
                               .cores = options_.takes_shortcuts() ? options_.cores : 1,
                               .departures = call.departures};
  config.sample = call.sample;
  config.counters = call.counters;
  // A GPU's frames are known only roughly, so recursion must be far beyond the limit to count.
  if (call.stack_limit) config.stack_limit = 2 * *call.stack_limit + code.static_stack_bytes();
  std::optional<machine::OwnedAllocation> workspace;
  if (call.cooperative) {
    if (shape.grid.volume() > config.most_resident_blocks()) {
      throw BadInput(fmt::format("a cooperative launch must fit on the GPU at once, which holds {} of these blocks",
                                 config.most_resident_blocks()));
    }
    config.workspace = workspace
                           .emplace(memory_, kWorkspaceBytes, machine::GlobalMemory::Kind::kVariable,
                                    "the cooperative launch's workspace", kWorkspaceBytes)
                           .address();
  }
  machine::run(std::move(config));
}

}  // namespace ptxrun
