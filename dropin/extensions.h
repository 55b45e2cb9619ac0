// Calls beyond NVIDIA's interfaces, for our runtime and dropin/python/ptxrun_exec. They are private, and change
// together with those.
#pragma once

#include <cuda.h>

#include <cstdint>

#pragma GCC visibility push(default)

extern "C" {

/// One for each thread. It spares an operator several calls, each of which costs Python a microsecond.
struct PtxrunExchange {
  static constexpr size_t kMaxReleases = 64;

  /// The thread's next tensor will lie in this host memory, if it fits and no other allocation is there.
  uint64_t offered;
  uint64_t offered_size;
  uint64_t taker;  ///< The address of that tensor.

  uint64_t located;        ///< Where ptxrunLocate found the bytes.
  uint64_t whole_size;     ///< If they start a tensor, its size, and its release will be reported. Otherwise 0.
  uint64_t is_capturing;   ///< Whether the stream given to ptxrunBeginOperator is.
  uint64_t release_count;  ///< Set by ptxrunBeginOperator and ptxrunCollectReleases.
  uint64_t releases[kMaxReleases];  ///< Tensors and captured operators that the device has no more use for.
};

struct PtxrunTensorUsage {
  /// The meanings are those of PyTorch's statistics.
  struct Count {
    uint64_t current, peak, allocated, freed;
  } bytes, tensors;
};

PtxrunExchange* ptxrunExchange();

/// Exported by the runtime. From now on, cudaMalloc and cudaFree from the library of this name are the two calls below.
bool ptxrunServeAllocator(const char* library);
/// Unlike cuMemAlloc and cuMemFree, these work during a capture and never wait, like the allocator that they replace.
CUresult ptxrunAllocateTensor(CUdeviceptr* address, size_t size);
CUresult ptxrunFreeTensor(CUdeviceptr address);
CUresult ptxrunTensorUsage(CUdevice device, PtxrunTensorUsage* usage, bool resets_peaks, bool resets_totals);
CUresult ptxrunCollectReleases();

/// Waits for the work that an operator in this stream follows, unless the stream is capturing.
CUresult ptxrunBeginOperator(CUstream stream);
/// Adds a host node that calls `run` with `id`, which must be odd so that it is no tensor's address.
CUresult ptxrunCaptureOperator(CUstream stream, CUhostFn run, uint64_t id);
CUresult ptxrunLocate(CUdeviceptr address, size_t size);

/// For the sanitizer. Each of `flags` tells whether a byte is unwritten. Null stands for all written.
CUresult ptxrunGetUnwritten(CUdeviceptr address, size_t size, bool* flags, bool* has_any);
/// `source` is an unwritten byte that they were made from, or null.
CUresult ptxrunSetUnwritten(CUdeviceptr address, size_t size, const bool* flags, CUdeviceptr source);
CUresult ptxrunReportUnwritten(const char* what, CUdeviceptr address);

/// For coverage: the program has this code, which it may never load.
CUresult ptxrunRegisterImage(const void* image);

/// The faults and the sanitizer's reports since the last call, valid until the next. Contexts that had a fault work
/// again, with their memory and modules.
const char* ptxrunTakeFindings();
}

#pragma GCC visibility pop
