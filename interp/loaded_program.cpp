#include "interp/loaded_program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "interp/ir/checker.h"
#include "interp/machine/grid.h"
#include "interp/machine/profile.h"
#include "interp/ops/lower.h"
#include "support/errors.h"
#include "support/float_environment.h"

namespace ptxrun {
namespace {

using machine::kHopper;

Uint128 volume_of(const ir::Function::Extent& extent) { return Uint128{extent[0]} * extent[1] * extent[2]; }

void check_shape(const ir::Function& kernel, Dim3 grid, Dim3 block) {
  if (block.volume() == 0 || block.x > 1024 || block.y > 1024 || block.z > 64 || block.volume() > 1024) {
    throw BadInput("a block has 1 to 1024 threads, and is at most 64 deep in z");
  }
  if (grid.volume() == 0 || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535) {
    throw BadInput("a grid is at most 2147483647 by 65535 by 65535 blocks");
  }
  if (kernel.max_threads && block.volume() > volume_of(*kernel.max_threads)) {
    throw BadInput(fmt::format("{} has .maxntid {}, so its block cannot have {} threads", kernel.name,
                               fmt::join(*kernel.max_threads, ","), block.volume()));
  }
  if (kernel.required_threads && *kernel.required_threads != ir::Function::Extent{block.x, block.y, block.z}) {
    throw BadInput(
        fmt::format("{} has .reqntid, and needs a block of {}", kernel.name, fmt::join(*kernel.required_threads, ",")));
  }
}

std::string describe(const ir::Parameter& parameter) {
  const std::string_view type = isa::name_of(parameter.type);
  if (!parameter.is_array) return fmt::format(".{} {}", type, parameter.name);
  return fmt::format(".{} {}[{}]", type, parameter.name, parameter.size / isa::bytes_of(parameter.type));
}

void check_arguments(const ir::Function& kernel, std::span<const Bytes> arguments) {
  const auto& parameters = kernel.signature.inputs;
  if (arguments.size() != parameters.size()) {
    std::vector<std::string> described(parameters.size());
    std::ranges::transform(parameters, described.begin(), describe);
    throw BadInput(fmt::format("{} takes {} arguments, not {}: ({})", kernel.name, parameters.size(), arguments.size(),
                               fmt::join(described, ", ")));
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].size() == parameters[i].size) continue;
    throw BadInput(fmt::format("argument {} has {} bytes, but parameter '{}' has {}", i + 1, arguments[i].size(),
                               describe(parameters[i]), parameters[i].size));
  }
}

}  // namespace

std::unique_ptr<ir::Program> compile(std::span<const PtxFile> files) {
  const DefaultFloatEnvironment for_constant_expressions;
  Diagnostics diagnostics;
  std::vector<std::unique_ptr<ir::Module>> modules;
  for (const PtxFile& file : files) modules.push_back(ir::check_module(file.name, file.text, diagnostics));
  auto program = diagnostics.empty() ? ir::Program::link(std::move(modules), diagnostics) : nullptr;
  if (program == nullptr) throw InvalidPtx(diagnostics);
  return program;
}

void check_launch(const ir::Function& kernel, Dim3 grid, Dim3 block, std::span<const Bytes> arguments) {
  check_arguments(kernel, arguments);
  check_shape(kernel, grid, block);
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
  check_launch(kernel, call.grid, call.block, call.arguments);
  if (kernel.needs_cluster || kernel.required_cluster) {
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
