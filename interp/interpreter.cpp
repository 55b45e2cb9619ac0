#include "interp/interpreter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "interp/loaded_program.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

const ir::Function& find_kernel(const ir::Program& program, std::string_view name) {
  std::vector<std::string_view> names;
  const std::vector<const ir::Function*> kernels = program.kernels();
  for (const ir::Function* kernel : kernels) {
    if (kernel->name == name || (name.empty() && kernels.size() == 1)) return *kernel;
    names.push_back(kernel->name);
  }
  if (kernels.empty()) throw BadInput("there is no kernel (.entry); 'ptxrun call' runs a .func");
  throw BadInput(
      fmt::format("{}; the kernels are: {}",
                  name.empty() ? "choose a kernel with --kernel" : fmt::format("there is no kernel '{}'", name),
                  fmt::join(names, ", ")));
}

std::vector<Bytes> argument_bytes(const Launch& launch, std::span<const uint64_t> addresses) {
  std::vector<Bytes> all;
  all.reserve(launch.arguments.size());
  for (const Argument& argument : launch.arguments) all.push_back(argument.with_addresses(addresses));
  return all;
}

}  // namespace

Outcome Interpreter::run(const Launch& launch) {
  machine::GlobalMemory memory;
  std::deque<machine::OwnedAllocation> buffers;
  std::vector<uint64_t> addresses;
  for (const Buffer& buffer : launch.buffers) {
    buffers.emplace_back(memory, buffer.data.size(), machine::GlobalMemory::Kind::kBuffer,
                         fmt::format("buffer '{}'", buffer.name));
    std::ranges::copy(buffer.data, buffers.back().bytes().begin());
    addresses.push_back(buffers.back().address());
  }
  LoadedProgram loaded(compile(launch.files), memory, options_.lowering);
  Outcome outcome{.device = "interpreter"};
  try {
    loaded.launch(find_kernel(loaded.program(), launch.kernel),
                  {launch.grid, launch.block, launch.shared_bytes, argument_bytes(launch, addresses),
                   [&](std::string_view text) { outcome.printed += text; }, options_.max_steps});
    for (const auto& buffer : buffers) outcome.buffers.emplace_back(buffer.bytes().begin(), buffer.bytes().end());
  } catch (const Fault& fault) {
    outcome.status = Outcome::Status::kFaulted;
    outcome.message = to_string(fault);
    outcome.fault = fault;
  }
  return outcome;
}

void verify(Launch& launch) {
  const auto program = compile(launch.files);
  const ir::Function& kernel = find_kernel(*program, launch.kernel);
  check_launch(kernel, launch.grid, launch.block, argument_bytes(launch, std::vector<uint64_t>(launch.buffers.size())));
  launch.kernel = kernel.name;
}

}  // namespace ptxrun
