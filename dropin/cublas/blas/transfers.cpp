// Copies of vectors and matrices between the host and the device.
#include <optional>

#include "dropin/cublas/device.h"

namespace ptxrun::cublas {
namespace {

/// With no stream, it waits for the copy.
cublasStatus_t copy_matrix(const char* name, Index rows, Index columns, Index size, const void* from,
                           Index from_leading, void* to, Index to_leading,
                           std::optional<CUstream> stream = std::nullopt) {
  return guard(name, [&] {
    if (rows == 0 || columns == 0) return;
    require(std::min({rows, size, from_leading, to_leading}) > 0,
            "a size, increment or leading dimension is not positive");
    require(columns > 0, "the number of elements or columns is negative",
            rows == 1 ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_INVALID_VALUE);
    require(rows <= std::min(from_leading, to_leading), "a leading dimension is less than the number of rows",
            CUBLAS_STATUS_MAPPING_ERROR);
    require_success(dropin::enter_a_context(), CUBLAS_STATUS_NOT_INITIALIZED);
    if (from_leading == rows && to_leading == rows) from_leading = to_leading = rows *= std::exchange(columns, 1);
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    copy.srcDevice = reinterpret_cast<CUdeviceptr>(from);
    copy.dstDevice = reinterpret_cast<CUdeviceptr>(to);
    copy.srcPitch = static_cast<size_t>(from_leading * size);
    copy.dstPitch = static_cast<size_t>(to_leading * size);
    copy.WidthInBytes = static_cast<size_t>(rows * size);
    copy.Height = static_cast<size_t>(columns);
    const CUresult result = columns > 1 ? stream ? cuMemcpy2DAsync(&copy, *stream) : cuMemcpy2DUnaligned(&copy)
                            : stream ? cuMemcpyAsync(copy.dstDevice, copy.srcDevice, copy.WidthInBytes, *stream)
                                        : cuMemcpy(copy.dstDevice, copy.srcDevice, copy.WidthInBytes);
    require_success(result, CUBLAS_STATUS_MAPPING_ERROR);
  });
}

}  // namespace
}  // namespace ptxrun::cublas

using ptxrun::cublas::copy_matrix;

// The addresses tell the direction, so a Get is the same as a Set. A vector is a matrix of one row.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define PTXRUN_TRANSFERS(verb, suffix, Int)                                                                          \
  cublasStatus_t cublas##verb##Vector##suffix(Int n, Int size, const void* x, Int incx, void* y, Int incy) {         \
    return copy_matrix(__func__, 1, n, size, x, incx, y, incy);                                                      \
  }                                                                                                                  \
  cublasStatus_t cublas##verb##VectorAsync##suffix(Int n, Int size, const void* x, Int incx, void* y, Int incy,      \
                                                   CUstream stream) {                                                \
    return copy_matrix(__func__, 1, n, size, x, incx, y, incy, stream);                                              \
  }                                                                                                                  \
  cublasStatus_t cublas##verb##Matrix##suffix(Int m, Int n, Int size, const void* a, Int lda, void* b, Int ldb) {    \
    return copy_matrix(__func__, m, n, size, a, lda, b, ldb);                                                        \
  }                                                                                                                  \
  cublasStatus_t cublas##verb##MatrixAsync##suffix(Int m, Int n, Int size, const void* a, Int lda, void* b, Int ldb, \
                                                   CUstream stream) {                                                \
    return copy_matrix(__func__, m, n, size, a, lda, b, ldb, stream);                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)
PTXRUN_TRANSFERS(Set, , int)
PTXRUN_TRANSFERS(Get, , int)
PTXRUN_TRANSFERS(Set, _64, int64_t)
PTXRUN_TRANSFERS(Get, _64, int64_t)
