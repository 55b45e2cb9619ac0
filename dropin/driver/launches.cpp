// From the arguments of a launch to work that is known to be able to start.
#include "dropin/driver/launches.h"

#include <fmt/format.h>

#include "dropin/capped.h"
#include "dropin/driver/events.h"
#include "dropin/driver/graphs/capture.h"

namespace ptxrun::dropin {
namespace {

/// From a pointer to each argument, or from one buffer that holds them all.
std::vector<Bytes> arguments_of(const CUfunc_st& function, void** pointers, void** extra) {
  require(pointers == nullptr || extra == nullptr);
  const std::byte* packed = nullptr;
  size_t packed_size = 0;
  for (; extra != nullptr && std::bit_cast<size_t>(extra[0]) != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
    const auto key = std::bit_cast<size_t>(extra[0]);
    require(key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT || key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) packed = static_cast<const std::byte*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) packed_size = required(static_cast<const size_t*>(extra[1]));
  }
  const machine::Kernel& code = function.code();
  require(packed_size <= code.parameter_bytes, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  // A buffer that is too short is accepted.
  Bytes padded(code.parameter_bytes);
  if (packed != nullptr) std::copy_n(packed, packed_size, padded.begin());
  std::vector<Bytes> arguments;
  for (const ir::Parameter& parameter : function.kernel.signature.inputs) {
    const size_t index = arguments.size();
    const std::byte* start = packed != nullptr && packed_size > 0 ? &padded[code.parameter_offsets[index]] : nullptr;
    if (pointers != nullptr) start = static_cast<const std::byte*>(pointers[index]);
    if (start == nullptr) throw BadInput(fmt::format("a launch has no value for parameter {}", parameter.name));
    arguments.emplace_back(start, start + parameter.size);
  }
  return arguments;
}

/// A block of one thread stands for the size that the kernel requires.
Dim3 block_of(const ir::Function& kernel, Dim3 asked) {
  if (asked != Dim3() || !kernel.required_threads) return asked;
  const auto [x, y, z] = *kernel.required_threads;
  return {capped(x), capped(y), capped(z)};
}

}  // namespace

LaunchAttributes attributes_of(const CUlaunchConfig& config) {
  require(config.attrs != nullptr || config.numAttrs == 0);
  LaunchAttributes attributes;
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
      refuse(CUDA_ERROR_NOT_SUPPORTED, "kernel nodes that the device can update are not implemented");
    require(attribute.id <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING &&
            attribute.id != CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY);
    attributes[attribute.id] = attribute.value;
  }
  return attributes;
}

uint64_t largest_cluster(const CUfunc_st& function) {
  const bool may_be_large = attribute_of(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0;
  return std::min<uint64_t>(may_be_large ? device_limits().max_cluster_blocks : device_limits().portable_cluster_blocks,
                            function.kernel.max_cluster_blocks.value_or(UINT64_MAX));
}

std::optional<Dim3> cluster_of(const CUfunc_st& function, const LaunchAttributes& attributes) {
  const auto fixed_size = [&](CUfunction_attribute axis) {
    return static_cast<uint32_t>(attribute_of(function, axis));
  };
  const Dim3 fixed{fixed_size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                   fixed_size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                   fixed_size(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  constexpr Dim3 kNone{0, 0, 0};
  Dim3 cluster = fixed;
  if (const auto asked = attributes.find(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION); asked != attributes.end()) {
    const auto [x, y, z] = asked->second.clusterDim;
    if (Dim3{x, y, z} != kNone) cluster = {x, y, z};
  }
  if (cluster == kNone || (cluster == Dim3() && !device_limits().has_clusters())) return std::nullopt;
  if (!device_limits().has_clusters())
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE,
           fmt::format("{} has no clusters; --gpu chooses another GPU", device_profile().id));
  if (fixed != kNone && cluster != fixed)
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE,
           fmt::format("{} needs a cluster of {},{},{}", function.name, fixed.x, fixed.y, fixed.z));
  if (cluster.volume() == 0 || cluster.volume() > largest_cluster(function)) {
    refuse(
        CUDA_ERROR_INVALID_CLUSTER_SIZE,
        fmt::format(
            "a cluster of {} has 1 to {} blocks; more than {} need CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED",
            function.name, largest_cluster(function), device_limits().portable_cluster_blocks));
  }
  return cluster;
}

void require_whole_clusters(Dim3 grid, Dim3 cluster) {
  if ((grid.x % cluster.x | grid.y % cluster.y | grid.z % cluster.z) != 0)
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the grid is not made of whole clusters");
}

KernelLaunch launch_of(const CUlaunchConfig& config, CUfunction function, void** pointers, void** extra) {
  const auto& shared = Handles<CUfunc_st>::share(&function_of(function));
  return {shared,
          {config.gridDimX, config.gridDimY, config.gridDimZ},
          block_of(shared->kernel, {config.blockDimX, config.blockDimY, config.blockDimZ}),
          config.sharedMemBytes,
          arguments_of(*shared, pointers, extra),
          attributes_of(config)};
}

KernelCall call_of(const KernelLaunch& launch) {
  return {.grid = launch.grid,
          .block = launch.block,
          .shared_bytes = launch.shared_bytes,
          .arguments = launch.arguments,
          .cluster = cluster_of(*launch.function, launch.attributes),
          .cooperative = launch.attribute(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0};
}

void check(const KernelLaunch& launch) {
  const CUfunc_st& function = *launch.function;
  const KernelCall call = call_of(launch);
  if (!call.cluster && function.kernel.needs_cluster)
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, fmt::format("{} needs a cluster size", function.name));
  if (!function.kernel.blocks_are_clusters) require_whole_clusters(call.grid, call.cluster.value_or(Dim3()));
  const LaunchShape shape = check_launch(function.kernel, call, device_limits());
  if (int64_t{launch.shared_bytes} > attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
    throw BadInput("this much shared memory needs CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES");
  const uint64_t resident =
      device_limits().multiprocessors *
      device_limits().occupancy(align_up(launch.block.volume(), machine::kWarpSize) / machine::kWarpSize,
                                function.code().static_shared_bytes + launch.shared_bytes);
  if (call.cooperative && shape.grid.volume() > resident) {
    refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
           fmt::format("a cooperative launch must fit on the GPU at once, which holds {} of these blocks", resident));
  }
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** pointers, void** extra) {
  return in_context([&] {
    CUstream_st& stream = stream_of(required(config).hStream);
    KernelLaunch work = launch_of(*config, &function_of(function, stream.context), pointers, extra);
    require(work.function->module->context == stream.context, CUDA_ERROR_INVALID_HANDLE);
    // Both of these events may come as late as the kernel's end.
    std::vector<CUevent> events;
    for (const auto& [id, value] : work.attributes) {
      if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) events.push_back(value.programmaticEvent.event);
      if (id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) events.push_back(value.launchCompletionEvent.event);
    }
    enqueue(stream, std::move(work));
    for (CUevent event : events) record(event, stream);
    if (launches_block() && !is_capturing(stream)) synchronize(stream);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** pointers,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, pointers, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                   CUstream stream, void** pointers) {
  CUlaunchAttribute cooperative{};
  cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  cooperative.value.cooperative = 1;
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &cooperative, 1};
  return cuLaunchKernelEx(&config, function, pointers, nullptr);
}
