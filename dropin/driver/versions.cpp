// The other versions of calls: those that programs built with earlier releases import, and the per-thread twins.

// This makes cuda.h declare each version under the name of its symbol.
#define __CUDA_API_VERSION_INTERNAL      // NOLINT(bugprone-reserved-identifier)
#define __CUDA_API_VERSION_INTERNAL_ODR  // NOLINT(bugprone-reserved-identifier)
#include "dropin/driver/api.h"
#include "dropin/driver/batches.h"
#include "dropin/per_thread.h"

#include "generated/driver_twins.inc"

namespace {

CUmemLocation location_of(CUdevice device) {
  return device == CU_DEVICE_CPU ? CUmemLocation{CU_MEM_LOCATION_TYPE_HOST, 0}
                                 : CUmemLocation{CU_MEM_LOCATION_TYPE_DEVICE, device};
}

}  // namespace

/// Exports an earlier version that takes the same arguments as the current one.
#define PTXRUN_SAME_AS(current, earlier)                                     \
  extern "C" decltype(&(current)) resolve_##earlier() { return &(current); } \
  extern "C" [[gnu::ifunc("resolve_" #earlier)]] decltype(current) earlier

PTXRUN_SAME_AS(cuCtxDestroy_v2, cuCtxDestroy);
PTXRUN_SAME_AS(cuCtxPopCurrent_v2, cuCtxPopCurrent);
PTXRUN_SAME_AS(cuCtxPushCurrent_v2, cuCtxPushCurrent);
PTXRUN_SAME_AS(cuDeviceGetUuid_v2, cuDeviceGetUuid);
PTXRUN_SAME_AS(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease);
PTXRUN_SAME_AS(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset);
PTXRUN_SAME_AS(cuDevicePrimaryCtxSetFlags_v2, cuDevicePrimaryCtxSetFlags);
PTXRUN_SAME_AS(cuEventDestroy_v2, cuEventDestroy);
PTXRUN_SAME_AS(cuEventElapsedTime_v2, cuEventElapsedTime);
PTXRUN_SAME_AS(cuIpcOpenMemHandle_v2, cuIpcOpenMemHandle);
PTXRUN_SAME_AS(cuLinkAddData_v2, cuLinkAddData);
PTXRUN_SAME_AS(cuLinkAddFile_v2, cuLinkAddFile);
PTXRUN_SAME_AS(cuLinkCreate_v2, cuLinkCreate);
PTXRUN_SAME_AS(cuMemHostRegister_v2, cuMemHostRegister);
PTXRUN_SAME_AS(cuStreamBatchMemOp_v2, cuStreamBatchMemOp);
PTXRUN_SAME_AS(cuStreamDestroy_v2, cuStreamDestroy);
PTXRUN_SAME_AS(cuStreamWaitValue32_v2, cuStreamWaitValue32);
PTXRUN_SAME_AS(cuStreamWaitValue64_v2, cuStreamWaitValue64);
PTXRUN_SAME_AS(cuStreamWriteValue32_v2, cuStreamWriteValue32);
PTXRUN_SAME_AS(cuStreamWriteValue64_v2, cuStreamWriteValue64);

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice device) {
  return cuCtxCreate_v4(context, nullptr, flags, device);
}

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* affinities, int count, unsigned flags,
                        CUdevice device) {
  CUctxCreateParams parameters{affinities, count, nullptr};
  return cuCtxCreate_v4(context, &parameters, flags, device);
}

CUresult cuCtxDetach(CUcontext context) { return cuCtxDestroy_v2(context); }

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
  return cuMemAdvise_v2(address, size, advice, location_of(device));
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  return cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}

CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count, size_t* culprit,
                            CUstream stream) {
  return ptxrun::dropin::copy_batch(to, from, sizes, count, attributes, firsts, attribute_count, culprit, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, size_t* culprit, unsigned long long flags,
                              CUstream stream) {
  return ptxrun::dropin::copy_batch(count, copies, culprit, flags, stream);
}
