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

/// A launch's buffers and objects, in the interpreter's memory.
class Uploads {
 public:
  Uploads(const Launch& launch, machine::GlobalMemory& memory) : launch_(launch), memory_(memory) {
    for (const Buffer& buffer : launch.buffers)
      addresses_.push_back(upload(buffer.data, fmt::format("buffer '{}'", buffer.name)));
  }

  std::vector<Bytes> arguments() {
    return launch_.argument_bytes(addresses_, [&](const DeviceObject& object) {
      return std::visit([&](const auto& each) { return make(each); }, object);
    });
  }

  std::vector<Bytes> download() const {
    std::vector<Bytes> buffers;
    buffers.reserve(addresses_.size());
    for (size_t i = 0; i < addresses_.size(); ++i)
      buffers.emplace_back(allocations_[i].bytes().begin(), allocations_[i].bytes().end());
    return buffers;
  }

 private:
  uint64_t upload(std::span<const std::byte> data, std::string label) {
    allocations_.emplace_back(memory_, data.size(), machine::GlobalMemory::Kind::kBuffer, std::move(label));
    std::ranges::copy(data, allocations_.back().bytes().begin());
    return allocations_.back().address();
  }

  Bytes make(const TensorMapArgument& argument) {
    isa::TensorMap map = argument.map;
    map.address += addresses_[argument.buffer];
    return argument.by_address ? bytes_holding(upload(map.encode(), "a tensor map")) : bytes_holding(map.encode());
  }

  const Launch& launch_;
  machine::GlobalMemory& memory_;
  std::deque<machine::OwnedAllocation> allocations_;
  std::vector<uint64_t> addresses_;  ///< Of the buffers.
};

KernelCall call_of(const Launch& launch, std::span<const Bytes> arguments) {
  return {.grid = launch.grid,
          .block = launch.block,
          .shared_bytes = launch.shared_bytes,
          .arguments = arguments,
          .cluster = launch.cluster,
          .cooperative = launch.cooperative};
}

}  // namespace

Outcome Interpreter::run(const Launch& launch) {
  machine::GlobalMemory memory;
  Uploads uploads(launch, memory);
  LoadedProgram loaded(compile(launch.files), memory, options_.lowering);
  Outcome outcome{.device = "interpreter"};
  const std::vector<Bytes> arguments = uploads.arguments();
  KernelCall call = call_of(launch, arguments);
  call.print = [&](std::string_view text) { outcome.printed += text; };
  call.max_steps = options_.max_steps;
  try {
    loaded.launch(find_kernel(loaded.program(), launch.kernel), call);
    outcome.buffers = uploads.download();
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
  std::vector<Bytes> arguments(launch.arguments.size());
  std::ranges::transform(launch.arguments, arguments.begin(), &Argument::bytes);
  check_launch(kernel, call_of(launch, arguments));
  launch.kernel = kernel.name;
}

}  // namespace ptxrun
