// Handles, and the entry points of the routines. One function implements a routine for every type and integer width,
// since its arguments convert to Pointer and Index. A macro then exports it under each of its names.
#pragma once

#include <cublasXt.h>

#include "dropin/cublas/product.h"

struct cublasContext {
  CUstream stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  int* mantissa_bits = nullptr;  ///< Where a product of doubles says that it was not emulated.

  // These only steer NVIDIA's choice of kernels.
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  cublasEmulationStrategy_t emulation_strategy = CUBLAS_EMULATION_STRATEGY_DEFAULT;
  cudaEmulationSpecialValuesSupport special_values = CUDA_EMULATION_SPECIAL_VALUES_SUPPORT_DEFAULT;
  cudaEmulationMantissaControl mantissa_control = CUDA_EMULATION_MANTISSA_CONTROL_DYNAMIC;
  int multiprocessors = 0;
  int most_mantissa_bits = 0;
  int mantissa_offset = 0;
};

struct cublasXtContext {
  cublasContext plain;
  bool has_device = false;
  int block_size = 1024;
  cublasXtPinnedMemMode_t pinning = CUBLASXT_PINNING_DISABLED;
};

namespace ptxrun::cublas {

template <class Context>
Context& context_of(Context* handle) {
  require(handle != nullptr, "the handle is null", CUBLAS_STATUS_NOT_INITIALIZED);
  return *handle;
}

/// One call of a routine.
struct Call {
  const char* name;
  const cublasContext& handle;

  bool has_scalars_on_device() const { return handle.pointer_mode == CUBLAS_POINTER_MODE_DEVICE; }
  Factor factor(const char* operand, Pointer at) const { return {operand, at, has_scalars_on_device()}; }
  /// Scalars that the routine writes. In the host's pointer mode, call `wait_for_results` after the launch.
  Matrix results(const char* operand, Pointer at, Index count = 1) const;
  void wait_for_results() const;
  /// For a routine that names no compute type, under the handle's math mode.
  Precision precision(cudaDataType sums) const;

  template <class Body>
  void launch(const Body& body) const {
    cublas::launch(name, handle.stream, body);
  }
};

/// Refuses a side that is neither.
bool is_left(cublasSideMode_t side);

template <class... Parameters>
[[gnu::noinline]] cublasStatus_t invoke(void (*routine)(const Call&, Parameters...), const char* name,
                                        cublasHandle_t handle, std::type_identity_t<Parameters>... arguments) {
  return guard(name, [&] { routine({name, context_of(handle)}, arguments...); });
}

/// A routine of cublasXt takes operands anywhere, and has finished when it returns.
template <class... Parameters>
[[gnu::noinline]] cublasStatus_t invoke(void (*routine)(const Call&, Parameters...), const char* name,
                                        cublasXtHandle_t handle, std::type_identity_t<Parameters>... arguments) {
  const auto locate = []<class T>(const T& argument) {
    if constexpr (std::is_same_v<T, Pointer>) {
      return argument.on_host_or_device();
    } else {
      return argument;
    }
  };
  return guard(name, [&] {
    require(context_of(handle).has_device, "call cublasXtDeviceSelect first", CUBLAS_STATUS_NOT_INITIALIZED);
    const Call call{name, handle->plain};
    routine(call, locate(arguments)...);
    call.wait_for_results();
  });
}

template <const char* kName, auto kRoutine, class Handle, class... Arguments>
cublasStatus_t entry(Handle handle, Arguments... arguments) {
  return invoke(kRoutine, kName, handle, arguments...);
}

}  // namespace ptxrun::cublas

/// Exports `routine` as cublasNAME. An indirect function needs no list of parameters, and the header's is checked.
#define PTXRUN_EXPORT_ONE(name, ...)                                                                 \
  constexpr char kNameOf##name[] = "cublas" #name;                                                   \
  extern "C" decltype(&cublas##name) resolve_##name() { return entry<kNameOf##name, &__VA_ARGS__>; } \
  extern "C" [[gnu::ifunc("resolve_" #name)]] decltype(::cublas##name) cublas##name;
/// Also as its twin with 64-bit sizes.
#define PTXRUN_EXPORT(name, ...) PTXRUN_EXPORT_ONE(name, __VA_ARGS__) PTXRUN_EXPORT_ONE(name##_64, __VA_ARGS__)
#define PTXRUN_EXPORT_SD(stem, ...) PTXRUN_EXPORT(S##stem, __VA_ARGS__) PTXRUN_EXPORT(D##stem, __VA_ARGS__)
#define PTXRUN_EXPORT_CZ(stem, ...) PTXRUN_EXPORT(C##stem, __VA_ARGS__) PTXRUN_EXPORT(Z##stem, __VA_ARGS__)
#define PTXRUN_EXPORT_SDCZ(stem, ...) PTXRUN_EXPORT_SD(stem, __VA_ARGS__) PTXRUN_EXPORT_CZ(stem, __VA_ARGS__)
/// For routines that have no such twin. `prefix` is Xt or nothing.
#define PTXRUN_EXPORT_ONE_CZ(prefix, stem, ...) \
  PTXRUN_EXPORT_ONE(prefix##C##stem, __VA_ARGS__) PTXRUN_EXPORT_ONE(prefix##Z##stem, __VA_ARGS__)
#define PTXRUN_EXPORT_ONE_SDCZ(prefix, stem, ...) \
  PTXRUN_EXPORT_ONE(prefix##S##stem, __VA_ARGS__) \
  PTXRUN_EXPORT_ONE(prefix##D##stem, __VA_ARGS__) PTXRUN_EXPORT_ONE_CZ(prefix, stem, __VA_ARGS__)
