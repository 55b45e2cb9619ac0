#include "interp/interpreter.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/departure_notes.h"
#include "interp/globals.h"
#include "interp/kernel_arguments.h"
#include "interp/launch/addresses.h"
#include "interp/loaded_program.h"
#include "support/errors.h"

namespace ptxrun {
namespace {

void check_argument_types(const Launch& launch, const ir::Program& program) {
  const std::vector<ir::Parameter>& parameters = find_kernel(program, launch.kernel).signature.inputs;
  // A wrong count or size is the plainer mistake, and check_launch() reports it.
  for (size_t i = 0; i < parameters.size() && parameters.size() == launch.arguments.size(); ++i) {
    if (launch.arguments[i].bytes.size() == parameters[i].size)
      check_argument_type(launch.arguments[i], parameters[i], i + 1);
  }
}

/// A launch's buffers and objects, in the interpreter's memory.
class Uploads {
 public:
  Uploads(const Launch& launch, std::span<Buffer> own, std::span<const uint64_t> places, machine::GlobalMemory& memory)
      : launch_(launch), own_(own), memory_(memory) {
    for (const Buffer& buffer : launch.buffers) {
      const std::string label = fmt::format("buffer '{}'", buffer.name);
      const size_t number = addresses_.size();
      addresses_.push_back(is_in_place(number)        ? map(own[number].data, label)
                           : !buffer.variable.empty() ? 0
                           : places.empty()           ? upload(buffer.data, label)
                                                      : upload_to(places[number], buffer.data, label));
      if (buffer.is_undefined) memory.mark_unwritten(addresses_.back());
    }
  }

  /// Gives the variables their values, and the buffers their pointers and objects.
  BufferAddresses complete(const machine::Image& image) {
    for (const auto& [buffer, variable] : variables_of(launch_.buffers, image.program()))
      addresses_[buffer] = image.generic_address_of(*variable);
    BufferAddresses addresses(launch_, addresses_);
    for (size_t i = 0; i < addresses_.size(); ++i) {
      const Buffer& buffer = launch_.buffers[i];
      if (!BufferAddresses::is_special(buffer)) continue;
      if (!buffer.variable.empty()) std::ranges::copy(buffer.data, bytes_of(i).begin());
      addresses.fill_in(i, bytes_of(i), maker());
      for (const Pointer& pointer : buffer.pointers)
        memory_.shadow_at(addresses_[i]).mark_written(addresses_[i] + pointer.offset, sizeof(uint64_t));
      for (const auto& [offset, object] : buffer.objects)
        memory_.shadow_at(addresses_[i]).mark_written(addresses_[i] + offset, size_of(object));
    }
    return addresses;
  }

  std::vector<Bytes> arguments() { return launch_.argument_bytes(addresses_, maker()); }

  void bind(const machine::Image& image) {
    for (const auto& [name, texture] : launch_.bindings) {
      const uint64_t value = texture.descriptor.reference_to(handle_of(texture));
      for (const uint64_t address : image.references_named(name))
        store_as(memory_.region_near(address).at(address), value);
    }
  }

  std::vector<Bytes> download() const {
    std::vector<Bytes> buffers;
    buffers.reserve(addresses_.size());
    for (size_t i = 0; i < addresses_.size(); ++i)
      buffers.push_back(is_in_place(i) ? std::move(own_[i].data) : Bytes(bytes_of(i).begin(), bytes_of(i).end()));
    for (const auto& [buffer, array] : surfaces_) std::ranges::copy(array, buffers[buffer].begin());
    return buffers;
  }

 private:
  bool is_in_place(size_t buffer) const {
    return !own_.empty() && own_[buffer].variable.empty() && !own_[buffer].data.empty();
  }

  uint64_t map(Bytes& data, const std::string& label) {
    const std::optional<uint64_t> address = memory_.reserve(data.size(), 1);
    if (!address) throw OutOfDeviceMemory(fmt::format("out of memory: there are no addresses left for {}", label));
    const std::shared_ptr<std::byte> borrowed(std::shared_ptr<void>(), data.data());
    memory_.map(*address, borrowed, data.size(), machine::GlobalMemory::Kind::kBuffer, label);
    return *address;
  }

  uint64_t upload_to(uint64_t address, const Bytes& data, const std::string& label) {
    const auto copy = std::make_shared<Bytes>(data);
    memory_.map(address, {copy, copy->data()}, data.size(), machine::GlobalMemory::Kind::kBuffer, label);
    return address;
  }

  std::span<std::byte> bytes_of(size_t buffer) const {
    return {memory_.region_near(addresses_[buffer]).at(addresses_[buffer]), launch_.buffers[buffer].data.size()};
  }

  std::function<Bytes(const DeviceObject&)> maker() {
    return
        [this](const auto& object) { return std::visit([&](const auto& each) { return this->make(each); }, object); };
  }

  uint64_t upload(std::span<const std::byte> data, std::string label,
                  machine::GlobalMemory::Kind kind = machine::GlobalMemory::Kind::kBuffer) {
    allocations_.emplace_back(memory_, data.size(), kind, std::move(label));
    std::ranges::copy(data, allocations_.back().bytes().begin());
    return allocations_.back().address();
  }

  Bytes make(const TensorMapArgument& argument) {
    isa::TensorMap map = argument.map;
    map.address += addresses_[argument.buffer];
    return argument.by_address ? bytes_holding(upload(map.encode(), "a tensor map")) : bytes_holding(map.encode());
  }

  Bytes make(const TextureArgument& argument) { return bytes_holding(handle_of(argument)); }

  uint64_t handle_of(const TextureArgument& argument) {
    constexpr auto kReadOnly = machine::GlobalMemory::Kind::kReadOnly;
    const Buffer& buffer = launch_.buffers[argument.buffer];
    const std::string label = fmt::format("{} '{}'", argument.is_surface() ? "surface" : "texture", buffer.name);
    texture::Descriptor descriptor = argument.descriptor;
    descriptor.address = descriptor.image.memory == texture::Image::Memory::kArray
                             ? upload(buffer.data, "the array of " + label, kReadOnly)
                             : addresses_[argument.buffer] + descriptor.address;
    if (argument.is_surface()) surfaces_.emplace_back(argument.buffer, allocations_.back().bytes());
    return upload(bytes_holding(descriptor), label, kReadOnly);
  }

  const Launch& launch_;
  std::span<Buffer> own_;
  machine::GlobalMemory& memory_;
  std::deque<machine::OwnedAllocation> allocations_;
  std::vector<uint64_t> addresses_;                                      ///< By buffer.
  std::vector<std::pair<size_t, std::span<const std::byte>>> surfaces_;  ///< Each one's buffer and array.
};

void check_bindings(const ir::Program& program, const Launch& launch) {
  for (const Binding& binding : launch.bindings) {
    const auto is_bound = [&](const ir::Variable& variable) {
      return variable.space == isa::Space::kOpaque && variable.name == binding.name;
    };
    const auto declares = [&](const auto& module) { return std::ranges::any_of(module->variables, is_bound); };
    if (std::ranges::none_of(program.modules(), declares))
      throw BadInput(fmt::format("there is no .texref or .surfref '{}' to bind", binding.name));
  }
}

KernelCall call_of(const Launch& launch, std::span<const Bytes> arguments) {
  return {.grid = launch.grid,
          .block = launch.block,
          .shared_bytes = launch.shared_bytes,
          .arguments = arguments,
          .cluster = launch.cluster,
          .cooperative = launch.cooperative};
}

}  // namespace

std::shared_ptr<const ir::Program> program_for(const Launch& launch) {
  std::shared_ptr<const ir::Program> program = compile_with_cache(launch.files);
  check_argument_types(launch, *program);
  return program;
}

Outcome Interpreter::run(const Launch& launch) { return run(launch, program_for(launch)); }

Outcome Interpreter::run_in_place(Launch& launch) const { return run(launch, program_for(launch), launch.buffers); }

Outcome Interpreter::run(const Launch& launch, std::shared_ptr<const ir::Program> program,
                         std::span<Buffer> own) const {
  ops::Options lowering = options_.lowering;
  if (launch.gpu != nullptr) lowering.profile = launch.gpu->with_compiler_of(lowering.profile);
  machine::GlobalMemory memory{lowering.profile.limits, machine::Variation(lowering.variation)};
  if (launch.portable_addresses) memory.addresses.use_unlikely_addresses();
  Uploads uploads(launch, own, options_.buffer_addresses, memory);
  lowering.observed = !options_.observers.empty();
  lowering.counted = options_.counters_for != nullptr;
  LoadedProgram loaded(std::move(program), memory, lowering);
  check_bindings(loaded.program(), launch);
  const BufferAddresses addresses = uploads.complete(loaded.image());
  uploads.bind(loaded.image());
  Outcome outcome{.device = "interpreter"};
  std::vector<Bytes> arguments = uploads.arguments();
  KernelCall call = call_of(launch, arguments);
  call.print = [&](std::string_view text) { outcome.printed += text; };
  if (options_.print) call.print = options_.print;
  call.holds_printed_text = !options_.print;
  call.supervisor = options_.supervisor;
  call.max_steps = options_.max_steps;
  call.observers = options_.observers;
  machine::DepartureLog departures;
  call.departures = &departures;
  call.sample = options_.sample;
  try {
    const ir::Function& kernel = find_kernel(loaded.program(), launch.kernel);
    if (std::ranges::count(kernel.signature.inputs, isa::Space::kShared, &ir::Parameter::pointee) != 0)
      call.shared_bytes =
          allocate_shared_pointers(launch, kernel, loaded.lowered(kernel).dynamic_shared_offset, arguments);
    if (lowering.counted) call.counters = options_.counters_for(loaded.lowered(kernel));
    loaded.launch(kernel, call);
    outcome.buffers = uploads.download();
    outcome.globals = read_globals(launch.globals, loaded.image(), memory);
    addresses.make_portable(outcome);
  } catch (const Fault& fault) {
    outcome.status = Outcome::Status::kFaulted;
    outcome.message = to_string(fault);
    outcome.fault = fault;
  }
  outcome.departures = notes_on_initializers(loaded.program(), lowering.profile.compiler);
  std::ranges::move(notes_in(departures, lowering.profile.compiler), std::back_inserter(outcome.departures));
  return outcome;
}

void verify(Launch& launch) {
  const isa::Profile& profile = launch.gpu != nullptr ? *launch.gpu : isa::default_profile();
  const auto program = compile(launch.files);
  const ir::Function& kernel = find_kernel(*program, launch.kernel);
  std::vector<Bytes> arguments(launch.arguments.size());
  std::ranges::transform(launch.arguments, arguments.begin(), &Argument::bytes);
  check_launch(kernel, call_of(launch, arguments), profile.limits);
  check_argument_types(launch, *program);
  check_bindings(*program, launch);
  launch.kernel = kernel.name;
  launch.globals = globals_of(*program);
  // A variable that a buffer gives a value to comes back as that buffer.
  for (const auto& bound : variables_of(launch.buffers, *program)) {
    const Buffer& buffer = launch.buffers[bound.first];
    if (!buffer.data.empty())
      std::erase_if(launch.globals, [&](const Buffer& global) { return global.name == buffer.variable; });
  }
}

}  // namespace ptxrun
