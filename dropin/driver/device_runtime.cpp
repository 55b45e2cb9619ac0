#include "dropin/driver/device_runtime.h"

#include <fmt/format.h>

#include "dropin/driver/devices.h"
#include "dropin/driver/graphs/conditions.h"
#include "dropin/driver/memory.h"
#include "interp/machine/addressing.h"
#include "interp/machine/system_calls.h"

namespace ptxrun::dropin {
namespace {

// The runtime's numbers, where the driver has none.
constexpr auto kInvalidConfiguration = static_cast<CUresult>(9);
constexpr auto kInvalidDeviceFunction = static_cast<CUresult>(98);
constexpr uint64_t kTailStream = 3;
/// Streams and events need not be told apart.
constexpr uint64_t kAnyHandle = 16;

std::string_view plain_name(std::string_view name) {
  for (const std::string_view prefix : {"__cudaCDP2", "cuda"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name.substr(0, name.find("_ptsz"));
}

Copy copy_of_rows(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch, uint64_t width, uint64_t height) {
  CUDA_MEMCPY3D shape{};
  shape.dstMemoryType = shape.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  std::tie(shape.dstDevice, shape.dstPitch, shape.srcDevice, shape.srcPitch) = std::tie(to, to_pitch, from, from_pitch);
  std::tie(shape.WidthInBytes, shape.Height, shape.Depth) = std::tuple(width, height, 1);
  return {shape};
}

}  // namespace

uint64_t DeviceRuntime::Call::operator[](size_t index) const {
  require(index < arguments.size());
  return static_cast<uint64_t>(arguments[index]);
}

Dim3 DeviceRuntime::Call::extent(size_t index) const {
  const uint64_t low = (*this)[index];
  return {static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32), static_cast<uint32_t>(arguments[index] >> 64)};
}

template <class T>
void DeviceRuntime::Call::give(T value) const {
  using machine::Direction;
  require((*this)[0] != 0);
  std::byte* const to =
      machine::Accessor(step, isa::Space::kGeneric, Direction::kWrite, sizeof value).at(thread, (*this)[0]);
  machine::announce(step, thread, Direction::kWrite, {to, sizeof value}, value);
  store_as(to, value);
}

uint64_t DeviceRuntime::call(std::string_view name, const Call& call) {
  const std::string_view plain = plain_name(name);
  const Dim3 grid = call.step.block.grid.blocks;
  const Dim3 block = call.step.block.index;
  const std::pair caller((uint64_t{block.z} * grid.y + block.y) * grid.x + block.x, call.thread);
  if (is_one_of(plain, {"GetLastError", "PeekAtLastError"})) {
    const CUresult error = last_errors_[caller];
    if (plain == "GetLastError" || error == CUDA_SUCCESS) last_errors_.erase(caller);
    return error;
  }
  try {
    if (const auto result = answer(plain, call)) return *result;
  } catch (const Refusal& refusal) {
    last_errors_[caller] = refusal.result;
    return plain.starts_with("GetParameterBuffer") ? 0 : +refusal.result;
  }
  throw machine::ThreadFault{FaultKind::kUnimplemented, call.thread,
                             fmt::format("the device runtime's {} is not implemented", name)};
}

std::optional<uint64_t> DeviceRuntime::answer(std::string_view name, const Call& call) {
  if (name == "GraphSetConditional") {
    set_condition(call[0], static_cast<unsigned>(call[1]));
  } else if (name == "GetDevice") {
    call.give<uint32_t>(0);
  } else if (name == "GetDeviceCount") {
    call.give<uint32_t>(1);
  } else if (name == "RuntimeGetVersion") {
    call.give<uint32_t>(CUDA_VERSION);
  } else if (name == "DeviceGetAttribute") {
    require(call[2] == 0, CUDA_ERROR_INVALID_DEVICE);
    call.give(static_cast<uint32_t>(attribute_of(static_cast<CUdevice_attribute>(call[1]))));
  } else if (name == "StreamCreateWithFlags") {
    call.give(kAnyHandle);
  } else if (name == "EventCreateWithFlags") {
    require((call[1] & CU_EVENT_DISABLE_TIMING) != 0);
    call.give(kAnyHandle);
  } else if (!is_one_of(name,
                        {"StreamDestroy", "StreamWaitEvent", "EventRecord", "EventRecordWithFlags", "EventDestroy"})) {
    const auto result = answer_about_launches(name, call);
    return result ? result : answer_about_memory(name, call);
  }
  return CUDA_SUCCESS;
}

std::optional<uint64_t> DeviceRuntime::answer_about_launches(std::string_view name, const Call& call) {
  if (name == "GetParameterBuffer") return new_buffer(call[1]);
  if (name == "GetParameterBufferV2")
    return new_buffer(kernel_at(call[0]).code().parameter_bytes, launch_from(call[0], call, 1));
  if (name == "LaunchDevice") return launch(launch_from(call[0], call, 2), call[1], call[5]);
  if (name != "LaunchDeviceV2") return std::nullopt;
  const auto prepared = launches_.extract(call[0]);
  require(!prepared.empty() && prepared.mapped().function != nullptr);
  return launch(prepared.mapped(), call[0], call[1]);
}

std::optional<uint64_t> DeviceRuntime::answer_about_memory(std::string_view name, const Call& call) {
  const auto fill = [&](uint64_t pitch, uint64_t value, uint64_t width, uint64_t height, uint64_t stream) {
    return width == 0 || height == 0 ? 0
                                     : add(Fill{call[0], pitch, static_cast<uint8_t>(value), 1, width, height}, stream);
  };
  if (name == "MemsetAsync") return fill(0, call[1], call[2], 1, call[3]);
  if (name == "Memset2DAsync") return fill(call[1], call[2], call[3], call[4], call[5]);
  if (name == "MemcpyAsync") return add(copy_of_rows(call[0], 0, call[1], 0, call[2], 1), call[4]);
  if (name == "Memcpy2DAsync") return add(copy_of_rows(call[0], call[1], call[2], call[3], call[4], call[5]), call[7]);
  if (name == "Free") return machine::run_system_call(ir::SystemCall::kFree, call.step, call.thread, call.arguments);
  if (name != "Malloc") return std::nullopt;
  const Uint128 size = call[1];
  const uint64_t address = machine::run_system_call(ir::SystemCall::kMalloc, call.step, call.thread, {&size, 1});
  call.give(address);
  require(address != 0, CUDA_ERROR_OUT_OF_MEMORY);
  return CUDA_SUCCESS;
}

CUfunc_st& DeviceRuntime::kernel_at(uint64_t address) {
  for (const ir::Function* function : module_.compiled->program->address_taken()) {
    if (function->is_kernel && module_.loaded.image().address_of(*function) == address)
      return *module_.function_for(*function);
  }
  throw Refusal{kInvalidDeviceFunction};
}

KernelLaunch DeviceRuntime::launch_from(uint64_t kernel, const Call& call, size_t first_size) {
  return {Handles<CUfunc_st>::share(&kernel_at(kernel)),
          call.extent(first_size),
          call.extent(first_size + 1),
          static_cast<uint32_t>(call[first_size + 2]),
          {}};
}

uint64_t DeviceRuntime::new_buffer(uint64_t size, KernelLaunch launch) {
  const uint64_t address =
      buffers_.emplace_back(device_memory(), size, machine::GlobalMemory::Kind::kBuffer, "the parameters of a child")
          .address();
  launches_[address] = std::move(launch);
  return address;
}

uint64_t DeviceRuntime::launch(KernelLaunch launch, uint64_t buffer, uint64_t stream) {
  const CUfunc_st& function = *launch.function;
  for (const ir::Parameter& parameter : function.kernel.signature.inputs) {
    const std::byte* const value =
        device_bytes(buffer + function.code().parameter_offsets[launch.arguments.size()], parameter.size);
    launch.arguments.emplace_back(value, value + parameter.size);
  }
  try {
    return add(std::move(launch), stream);
  } catch (const BadInput& error) {
    refuse(kInvalidConfiguration, error.what());
  }
}

uint64_t DeviceRuntime::add(Work work, uint64_t stream) {
  std::visit([](const auto& each) { check(each); }, work);
  (stream == kTailStream ? tail : children).push_back(std::move(work));
  return CUDA_SUCCESS;
}

}  // namespace ptxrun::dropin
