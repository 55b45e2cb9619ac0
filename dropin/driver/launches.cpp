// Kernel attributes and launches.
#include <cstdio>
#include <cstdlib>

#include "dropin/driver/state.h"
#include "interp/machine/profile.h"
#include "support/errors.h"
#include "support/text.h"

using namespace ptxrun;
using namespace ptxrun::dropin;
using machine::kHopper;

namespace {

CUresult call_on(CUfunction function, const std::function<CUresult(State&)>& body) {
  return call(Needs::kContext, [&](State& state) {
    for (const CUmod_st& module : state.modules) {
      for (const auto& [kernel, each] : module.functions) {
        if (&each == function) return body(state);
      }
    }
    return CUDA_ERROR_INVALID_HANDLE;
  });
}

CUresult result_of(FaultKind kind) {
  switch (kind) {
    case FaultKind::kOutOfBounds: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case FaultKind::kMisaligned: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case FaultKind::kStackOverflow: return CUDA_ERROR_HARDWARE_STACK_ERROR;
    case FaultKind::kDeadlock:
    case FaultKind::kStepLimit: return CUDA_ERROR_LAUNCH_TIMEOUT;
    case FaultKind::kAssertion: return CUDA_ERROR_ASSERT;
    case FaultKind::kIllegalInstruction: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case FaultKind::kUnimplemented: return CUDA_ERROR_NOT_SUPPORTED;
    case FaultKind::kTrap: break;
  }
  return CUDA_ERROR_LAUNCH_FAILED;
}

/// From a pointer to each argument, or from one buffer that holds them all.
std::vector<Bytes> arguments_of(const ir::Function& kernel, void** pointers, void** extra) {
  const std::byte* packed = nullptr;
  size_t packed_size = 0;
  for (; extra != nullptr && std::bit_cast<size_t>(extra[0]) != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
    const auto key = std::bit_cast<size_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) packed = static_cast<const std::byte*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) packed_size = *static_cast<const size_t*>(extra[1]);
  }
  std::vector<Bytes> arguments;
  uint64_t end = 0;
  for (const ir::Parameter& parameter : kernel.signature.inputs) {
    end = align_up(end, parameter.alignment) + parameter.size;
    const std::byte* start = packed != nullptr && end <= packed_size ? packed + (end - parameter.size) : nullptr;
    if (pointers != nullptr) start = static_cast<const std::byte*>(pointers[arguments.size()]);
    if (start == nullptr) throw BadInput("cuLaunchKernel has no value for parameter " + std::string(parameter.name));
    arguments.emplace_back(start, start + parameter.size);
  }
  return arguments;
}

std::optional<uint64_t> max_steps() {
  const char* const text = std::getenv("PTXRUN_MAX_STEPS");
  if (text == nullptr) return std::nullopt;
  const auto steps = parse_number<uint64_t>(text);
  if (!steps) throw BadInput("PTXRUN_MAX_STEPS must be a whole number");
  return steps;
}

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void apply(const CUlaunchAttribute& attribute, KernelCall& launch) {
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION: {
      const auto [x, y, z] = attribute.value.clusterDim;
      launch.cluster = {x, y, z};
      break;
    }
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: launch.cooperative = attribute.value.cooperative != 0; break;
    // These only steer caches, or the order of work that runs in order here.
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: break;
    default: throw CannotRunHere("cuLaunchKernelEx does not implement attribute " + std::to_string(attribute.id));
  }
}

void check_against_attributes(const CUfunc_st& function, const KernelCall& launch) {
  const uint32_t by_default =
      kHopper.default_shared_bytes -
      std::min(function.program->static_shared_bytes(*function.kernel), kHopper.default_shared_bytes);
  if (launch.shared_bytes > function.max_dynamic_shared_bytes.value_or(by_default)) {
    throw BadInput("this much shared memory needs CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES");
  }
  const Dim3 cluster = check_launch(*function.kernel, launch).cluster.value_or(Dim3());
  if (cluster.volume() > kHopper.portable_cluster_blocks && !function.allows_large_clusters) {
    throw BadInput("a cluster this large needs CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED");
  }
}

}  // namespace

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return call_on(function, [&](State& /*state*/) {
    switch (attribute) {
      case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return CUDA_SUCCESS;
      case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        return give(&function->allows_large_clusters, value != 0);
      case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
      case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
      case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        if (value < 0) return CUDA_ERROR_INVALID_VALUE;
        return give(&function->required_cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH], value);
      case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        if (value < 0 ||
            int64_t{value} + function->program->static_shared_bytes(*function->kernel) > kHopper.max_shared_bytes)
          return CUDA_ERROR_INVALID_VALUE;
        return give(&function->max_dynamic_shared_bytes, static_cast<uint32_t>(value));
      default: throw CannotRunHere("cuFuncSetAttribute does not implement attribute " + std::to_string(attribute));
    }
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** pointers, void** extra) {
  return call_on(function, [&](State& state) {
    if (config == nullptr || (config->attrs == nullptr && config->numAttrs > 0)) return CUDA_ERROR_INVALID_VALUE;
    const std::vector<Bytes> arguments = arguments_of(*function->kernel, pointers, extra);
    KernelCall launch{{config->gridDimX, config->gridDimY, config->gridDimZ},
                      {config->blockDimX, config->blockDimY, config->blockDimZ},
                      config->sharedMemBytes,
                      arguments,
                      print,
                      max_steps(),
                      ++state.launches};
    if (const auto [x, y, z] = function->required_cluster; (x | y | z) != 0) launch.cluster = {x, y, z};
    for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) apply(attribute, launch);
    check_against_attributes(*function, launch);
    if (function->sanitizer != nullptr) launch.observers = function->sanitizer->observers();
    try {
      function->program->launch(*function->kernel, launch);
    } catch (const GridTooLarge& error) {
      complain(error.what());
      return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    } catch (const Fault& fault) {
      // As on a GPU, the launch succeeds and whatever comes next fails.
      complain(to_string(fault));
      state.sticky_error = result_of(fault.kind);
    }
    std::fflush(stdout);
    return CUDA_SUCCESS;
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
