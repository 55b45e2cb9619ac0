// Batches of copies. CUDA 12's form of each call also gives the index of the copy that was refused, or SIZE_MAX.
#pragma once

#include "dropin/driver/api.h"

namespace ptxrun::dropin {

CUresult copy_batch(const CUdeviceptr* to, const CUdeviceptr* from, const size_t* sizes, size_t count,
                    const CUmemcpyAttributes* attributes, const size_t* firsts, size_t attribute_count, size_t* culprit,
                    CUstream stream);
CUresult copy_batch(size_t count, const CUDA_MEMCPY3D_BATCH_OP* copies, size_t* culprit, unsigned long long flags,
                    CUstream stream);

}  // namespace ptxrun::dropin
