#include "interp/loaded_program.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/ir/checker.h"
#include "interp/machine/grid.h"
#include "interp/machine/profile.h"
#include "interp/ops/lower.h"
#include "support/errors.h"
#include "support/float_environment.h"

namespace ptxrun {

using machine::kHopper;

std::unique_ptr<ir::Program> compile(std::span<const PtxFile> files) {
  const DefaultFloatEnvironment for_constant_expressions;
  Diagnostics diagnostics;
  std::vector<std::unique_ptr<ir::Module>> modules;
  for (const PtxFile& file : files) modules.push_back(ir::check_module(file.name, file.text, diagnostics));
  auto program = diagnostics.empty() ? ir::Program::link(std::move(modules), diagnostics) : nullptr;
  if (program == nullptr) throw InvalidPtx(diagnostics);
  return program;
}

LoadedProgram::LoadedProgram(std::unique_ptr<ir::Program> program, machine::GlobalMemory& memory, ops::Options options)
    : program_(std::move(program)), memory_(memory), options_(options), image_(*program_, memory) {}

const machine::Kernel& LoadedProgram::lowered(const ir::Function& kernel) {
  std::unique_ptr<machine::Kernel>& entry = kernels_[&kernel];
  if (entry == nullptr) entry = ops::lower_kernel(image_, kernel, options_);
  return *entry;
}

uint32_t LoadedProgram::static_shared_bytes(const ir::Function& kernel) {
  return lowered(kernel).dynamic_shared_offset - kHopper.reserved_shared_bytes;
}

void LoadedProgram::launch(const ir::Function& kernel, const KernelCall& call) {
  if (check_launch(kernel, call).cluster || call.cooperative) {
    throw CannotRunHere(fmt::format("{}:{}: not implemented: {} is launched in clusters, which ptxrun cannot run yet",
                                    kernel.module->source->name(), kernel.module->source->position_of(kernel.name).line,
                                    kernel.name));
  }
  if (uint64_t{static_shared_bytes(kernel)} + call.shared_bytes > kHopper.max_shared_bytes) {
    throw BadInput(fmt::format("{} static and {} dynamic bytes of shared memory exceed a block's {}",
                               static_shared_bytes(kernel), call.shared_bytes, kHopper.max_shared_bytes));
  }
  const machine::Kernel& code = lowered(kernel);
  const machine::OwnedAllocation parameters(memory_, code.parameter_bytes, machine::GlobalMemory::Kind::kReadOnly,
                                            "the kernel's parameters");
  for (size_t i = 0; i < call.arguments.size(); ++i)
    std::ranges::copy(call.arguments[i], &parameters.bytes()[code.parameter_offsets[i]]);
  machine::Grid grid{code,    memory_,    call.grid,     call.block, call.shared_bytes, parameters.address(),
                     call.id, call.print, call.max_steps};
  machine::run(grid);
}

}  // namespace ptxrun
