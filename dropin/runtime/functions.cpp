// Kernels' attributes and occupancy, and libraries that the program loads itself.
#include "dropin/runtime/call.h"

using namespace ptxrun::runtime;

namespace {

cudaFuncAttributes attributes_of(CUfunction function) {
  const auto get = [&](CUfunction_attribute attribute) { return ask(cuFuncGetAttribute, attribute, function); };
  return {.sharedSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
          .constSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)),
          .localSizeBytes = static_cast<size_t>(get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)),
          .maxThreadsPerBlock = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .numRegs = get(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .ptxVersion = get(CU_FUNC_ATTRIBUTE_PTX_VERSION),
          .binaryVersion = get(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
          .cacheModeCA = get(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA),
          .maxDynamicSharedSizeBytes = get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
          .preferredShmemCarveout = get(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
          .clusterDimMustBeSet = get(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET),
          .requiredClusterWidth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
          .requiredClusterHeight = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          .requiredClusterDepth = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH),
          .clusterSchedulingPolicyPreference = get(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE),
          .nonPortableClusterSizeAllowed = get(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
          .reserved = {}};
}

}  // namespace

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* entry) {
  return call([&] { required(attributes) = attributes_of(function_of(entry)); });
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* entry) {
  return call([&] { required(kernel) = kernel_of(entry); });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* entry) {
  return call([&] { required(function) = ask(cuKernelGetFunction, kernel_of(entry)); });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value, int device) {
  return forward(cuKernelSetAttribute, attribute, value, kernel, device);
}

PTXRUN_FORWARD(cudaFuncGetName, cuFuncGetName);
PTXRUN_FORWARD(cudaFuncGetParamInfo, cuFuncGetParamInfo);
PTXRUN_FORWARD(cudaFuncSetAttribute, cuFuncSetAttribute);
PTXRUN_FORWARD(cudaFuncSetCacheConfig, cuFuncSetCacheConfig);
PTXRUN_FORWARD(cudaFuncSetSharedMemConfig, cuFuncSetSharedMemConfig);

PTXRUN_FORWARD(cudaOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor);
PTXRUN_FORWARD(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
               cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags);
PTXRUN_FORWARD(cudaOccupancyAvailableDynamicSMemPerBlock, cuOccupancyAvailableDynamicSMemPerBlock);

PTXRUN_FORWARD(cudaLibraryLoadData, cuLibraryLoadData);
PTXRUN_FORWARD(cudaLibraryLoadFromFile, cuLibraryLoadFromFile);
PTXRUN_FORWARD(cudaLibraryUnload, cuLibraryUnload);
PTXRUN_FORWARD(cudaLibraryGetKernel, cuLibraryGetKernel);
PTXRUN_FORWARD(cudaLibraryGetKernelCount, cuLibraryGetKernelCount);
PTXRUN_FORWARD(cudaLibraryEnumerateKernels, cuLibraryEnumerateKernels);
PTXRUN_FORWARD(cudaLibraryGetGlobal, cuLibraryGetGlobal);
PTXRUN_FORWARD(cudaLibraryGetManaged, cuLibraryGetManaged);
PTXRUN_FORWARD(cudaLibraryGetUnifiedFunction, cuLibraryGetUnifiedFunction);
