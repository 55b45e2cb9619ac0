// The Ex calls, with every combination of types. A line lists those that are supported, and counts the other statuses.
#include <cmath>
#include <map>

#include "survey.h"

namespace survey {
namespace {

struct Combinations {
  /// `call` returns a status, and `digest` the result of a call that succeeded.
  void add(const std::string& types, char status, const std::function<std::string()>& digest) {
    if (status == '.') supported += types + ":" + digest() + " ";
    ++counts[status];
  }
  void print_as(const std::string& label) const {
    std::string text = supported;
    for (const auto& [status, count] : counts) text += status == '.' ? "" : std::to_string(count) + "x" + status + " ";
    print(label, text);
  }

  std::string supported;
  std::map<char, int> counts;
};

struct Operands {
  Operands() { cublasCreate(&handle); }
  void fill(cudaDataType input, cudaDataType output, cudaDataType scalar, size_t count) {
    reseed(3);
    a.fill(input, count);
    b.fill(input, count);
    c.fill(output, count);
    scalars.set(scalar, is_complex(scalar) ? std::vector{2.0, 1.0, -1.0, 1.0} : std::vector{2.0, -1.0, 1.0, 2.0, 1.0});
    alpha = scalars.pointer();
    beta = scalars.pointer(scalars.element_size());
  }
  std::function<std::string()> digest(double step = 0x1p-10) {
    return [this, step] { return digest_of({&a, &c, &scalars}, step); };
  }

  cublasHandle_t handle = nullptr;
  Buffer a, b, c, scalars{false};
  const AnyPointer A = a.pointer(), B = b.pointer(), C = c.pointer();
  AnyPointer alpha, beta;
};

cudaDataType scalar_type_of(cublasComputeType_t compute, cudaDataType output) {
  if (compute <= CUBLAS_COMPUTE_16F_PEDANTIC) return is_complex(output) ? CUDA_C_16F : CUDA_R_16F;
  if (compute == CUBLAS_COMPUTE_32I || compute == CUBLAS_COMPUTE_32I_PEDANTIC) return CUDA_R_32I;
  if (compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC)
    return is_complex(output) ? CUDA_C_64F : CUDA_R_64F;
  return is_complex(output) ? CUDA_C_32F : CUDA_R_32F;
}

void for_each_pair(const std::string& label, Operands& o, const std::function<cudaDataType(cudaDataType)>& scalar,
                   const std::function<cublasStatus_t(cudaDataType, cudaDataType)>& call) {
  Combinations found;
  for (const cudaDataType input : kTypes) {
    for (const cudaDataType output : kTypes) {
      // These calls ignore the type of C, and write complex floats.
      if (label.find("rk") != std::string::npos && output != CUDA_C_32F) continue;
      o.fill(input, output, scalar(output), 512);
      found.add(name_of(input) + ">" + name_of(output), STATUS(call(input, output)), o.digest());
    }
  }
  found.print_as(label);
}

SECTION(product_types) {
  Operands o;
  const Buffer arrays;
  const void* const pointers[] = {o.A, o.B, o.C};
  cudaMemcpy(arrays.pointer(), static_cast<const void*>(pointers), sizeof pointers, cudaMemcpyHostToDevice);
  const auto T = CUBLAS_OP_T, N = CUBLAS_OP_N;
  const auto lower = CUBLAS_FILL_MODE_LOWER;
  const int size = 16, one = 1;
#define EACH_PAIR(label, scalar, ...) \
  for_each_pair(                      \
      label, o, [&](cudaDataType) { return scalar; }, [&](cudaDataType in, cudaDataType out) { return __VA_ARGS__; })
  for (const cublasComputeType_t compute : kComputeTypes) {
    const auto each = [&](const char* name, const auto& call) {
      for_each_pair(
          name + std::to_string(compute), o, [&](cudaDataType out) { return scalar_type_of(compute, out); }, call);
    };
    each("GemmEx ", [&](cudaDataType in, cudaDataType out) {
      return cublasGemmEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, in, 16, o.B, in, 16, o.beta, o.C, out, 16, compute,
                          CUBLAS_GEMM_DEFAULT);
    });
    each("GemmStridedBatchedEx ", [&](cudaDataType in, cudaDataType out) {
      return cublasGemmStridedBatchedEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, in, 16, 256, o.B, in, 16, 0, o.beta,
                                        o.C, out, 16, 256, 2, compute, CUBLAS_GEMM_DEFAULT);
    });
    each("GemmBatchedEx ", [&](cudaDataType in, cudaDataType out) {
      return cublasGemmBatchedEx(o.handle, T, N, 16, 16, 16, o.alpha, arrays.pointer(), in, 16, arrays.pointer(8), in,
                                 16, o.beta, arrays.pointer(16), out, 16, 1, compute, CUBLAS_GEMM_DEFAULT);
    });
    each("GemmGroupedBatchedEx ", [&](cudaDataType in, cudaDataType out) {
      return cublasGemmGroupedBatchedEx(o.handle, &T, &N, &size, &size, &size, o.alpha, arrays.pointer(), in, &size,
                                        arrays.pointer(8), in, &size, o.beta, arrays.pointer(16), out, &size, 1, &one,
                                        compute);
    });
  }
  EACH_PAIR("SgemmEx", CUDA_R_32F,
            cublasSgemmEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, in, 16, o.B, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("CgemmEx", CUDA_C_32F,
            cublasCgemmEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, in, 16, o.B, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("Cgemm3mEx", CUDA_C_32F,
            cublasCgemm3mEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, in, 16, o.B, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("CsyrkEx", CUDA_C_32F,
            cublasCsyrkEx(o.handle, lower, N, 16, 16, o.alpha, o.A, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("Csyrk3mEx", CUDA_C_32F,
            cublasCsyrk3mEx(o.handle, lower, N, 16, 16, o.alpha, o.A, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("CherkEx", CUDA_R_32F,
            cublasCherkEx(o.handle, lower, N, 16, 16, o.alpha, o.A, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("Cherk3mEx", CUDA_R_32F,
            cublasCherk3mEx(o.handle, lower, N, 16, 16, o.alpha, o.A, in, 16, o.beta, o.C, out, 16));
  EACH_PAIR("GemmEx with another type of B", CUDA_R_32F,
            cublasGemmEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, in, 16, o.C, out, 16, o.beta, o.B, CUDA_R_32F, 16,
                         CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));

  for (const auto& [in, out, compute] : {std::tuple(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I),
                                         {CUDA_R_8I, CUDA_R_32F, CUBLAS_COMPUTE_32F},
                                         {CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F}}) {
    for (const cublasOperation_t ta : {N, T}) {
      for (const cublasOperation_t tb : {N, T}) {
        o.fill(in, out, scalar_type_of(compute, out), 512);
        std::string answers;
        // One of m, n, k, lda, ldb, ldc and the offsets of A and B is odd.
        for (size_t odd = 0; odd <= 8; ++odd) {
          int v[] = {8, 8, 8, 16, 16, 16, 0, 0, 0};
          v[odd] += 1;
          const size_t bytes = o.a.element_size();
          answers += STATUS(cublasGemmEx(o.handle, ta, tb, v[0], v[1], v[2], o.alpha, o.a.pointer(v[6] * bytes), in,
                                         v[3], o.b.pointer(v[7] * bytes), in, v[4], o.beta, o.C, out, v[5], compute,
                                         CUBLAS_GEMM_DEFAULT));
        }
        print("odd sizes " + name_of(in) + ">" + name_of(out) + " " + std::to_string(ta) + std::to_string(tb), answers);
      }
    }
  }
  o.fill(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, 512);
  std::string answers;
  for (const int algorithm : {-2, -1, 0, 23, 24, 98, 99, 115, 116, 999})
    answers +=
        STATUS(cublasGemmEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, CUDA_R_32F, 16, o.B, CUDA_R_32F, 16, o.beta, o.C,
                            CUDA_R_32F, 16, CUBLAS_COMPUTE_32F, static_cast<cublasGemmAlgo_t>(algorithm)));
  print("algorithms", answers);
  answers.clear();
  for (const int compute : {0, 1, 2, 4, 10, 63, 80})
    answers +=
        STATUS(cublasGemmEx(o.handle, T, N, 16, 16, 16, o.alpha, o.A, CUDA_R_32F, 16, o.B, CUDA_R_32F, 16, o.beta, o.C,
                            CUDA_R_32F, 16, static_cast<cublasComputeType_t>(compute), CUBLAS_GEMM_DEFAULT));
  print("data types as compute types", answers);
}

SECTION(vector_types) {
  Operands o;
  const Buffer index(false);
  // The types are those of the vectors, of the scalars, and of the execution.
  const auto each = [&](const char* name, double step, const auto& call) {
    Combinations found;
    for (const cudaDataType x : kTypes) {
      for (const cudaDataType scalar : kTypes) {
        for (const cudaDataType execution : kTypes) {
          o.fill(x, x, scalar, 8);
          found.add(name_of(x) + "," + name_of(scalar) + "," + name_of(execution), STATUS(call(x, scalar, execution)),
                    o.digest(step));
        }
      }
    }
    found.print_as(name);
  };
#define EACH_TRIPLE(name, step, ...) \
  each(#name, step, [&](cudaDataType x, cudaDataType s, cudaDataType e) { return cublas##name(o.handle, __VA_ARGS__); })
  EACH_TRIPLE(Nrm2Ex, 0.0137, 7, o.A, x, 1, o.alpha, s, e);
  EACH_TRIPLE(AsumEx, 0.25, 7, o.A, x, 1, o.alpha, s, e);
  EACH_TRIPLE(DotEx, 0.25, 7, o.A, x, 1, o.B, x, 1, o.alpha, s, e);
  EACH_TRIPLE(DotcEx, 0.25, 7, o.A, x, 1, o.B, x, 1, o.alpha, s, e);
  EACH_TRIPLE(ScalEx, 0.25, 7, o.alpha, s, o.A, x, 1, e);
  EACH_TRIPLE(AxpyEx, 0.25, 7, o.alpha, s, o.A, x, 1, o.C, x, 1, e);
  EACH_TRIPLE(RotEx, 0.25, 7, o.A, x, 1, o.C, x, 1, o.alpha, o.beta, s, e);
  EACH_PAIR("CopyEx", CUDA_R_32F, cublasCopyEx(o.handle, 7, o.A, in, 1, o.C, out, 1));
  EACH_PAIR("SwapEx", CUDA_R_32F, cublasSwapEx(o.handle, 7, o.A, in, 1, o.C, out, 1));
  EACH_PAIR("IamaxEx", CUDA_R_32I,
            in == out ? cublasIamaxEx(o.handle, 7, o.A, in, 1, o.alpha) : CUBLAS_STATUS_NOT_SUPPORTED);
  EACH_PAIR("IaminEx", CUDA_R_32I,
            in == out ? cublasIaminEx(o.handle, 7, o.A, in, 1, o.alpha) : CUBLAS_STATUS_NOT_SUPPORTED);
  each("RotmEx", 0.25, [&](cudaDataType x, cudaDataType s, cudaDataType e) {
    return cublasRotmEx(o.handle, 7, o.A, x, 1, o.C, x, 1, o.beta, s, e);
  });
  each("RotgEx", 0.137, [&](cudaDataType x, cudaDataType s, cudaDataType e) {
    cublasSetPointerMode(o.handle, CUBLAS_POINTER_MODE_DEVICE);
    o.c.fill(s, 8);
    return cublasRotgEx(o.handle, o.A, o.a.pointer(o.a.element_size()), x, o.C, o.c.pointer(o.c.element_size()), s, e);
  });
  each("RotmgEx", 0.137, [&](cudaDataType x, cudaDataType s, cudaDataType e) {
    o.a.set(x, {1, 2, 2, 1, 1, 1, 1, 1});
    o.c.fill(s, 8);
    const auto at = [&](size_t i) { return o.a.pointer(i * o.a.element_size()); };
    return cublasRotmgEx(o.handle, at(0), x, at(1), x, at(2), x, at(3), x, o.C, s, e);
  });
}

SECTION(rotations) {
  Operands o;
  for (Buffer* numbers : {&o.scalars, &o.a}) {
    cublasSetPointerMode(o.handle, numbers == &o.a ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    const auto at = [&](size_t i) { return numbers->pointer(i * numbers->element_size()); };
    const auto see = [&](const char* name, cudaDataType type, std::vector<double> inputs, size_t size,
                         const auto& call) {
      const std::string label = name + (" " + show(inputs));
      inputs.resize(size, 9);
      numbers->set(type, inputs);
      const char status = status_of(call);
      std::vector<double> results = numbers->get();
      // A sine's real part may cancel exactly, or nearly.
      if (type == CUDA_C_64F && std::abs(results[6]) < 1e-15) results[6] = 0;
      print(label, show(results) + status);
    };
    for (const auto& [a, b] :
         {std::pair(3.0, 4.0), {4, -3}, {-4, 3}, {3, -4}, {0, 2}, {-2, 0}, {0, 0}, {1, -1}, {3e30, 4e30}}) {
      see("Srotg", CUDA_R_32F, {a, b}, 4, [&] { return cublasSrotg(o.handle, at(0), at(1), at(2), at(3)); });
      see("Zrotg", CUDA_C_64F, {a, -a / 2, b, b * 2}, 8,
          [&] { return cublasZrotg(o.handle, at(0), at(1), at(2), at(3)); });
    }
    for (const std::vector<double>& inputs : {std::vector{1.0, 2.0, 3.0, 1.0},
                                              {1, 2, 1, 3},
                                              {-1, 2, 1, 3},
                                              {1, 0, 1, 3},
                                              {1, 2, 1, 0},
                                              {1, -2, 1, 3},
                                              {1, -2, 3, 1},
                                              {1e9, 2, 3, 1},
                                              {1, 1e-9, 3, 1},
                                              {1e-9, 2e9, 1, 3},
                                              {1e-18, 2e-18, 3, 1},
                                              {0, 2, 1, 3}})
      see("Drotmg", CUDA_R_64F, inputs, 9, [&] { return cublasDrotmg(o.handle, at(0), at(1), at(2), at(3), at(4)); });
    for (const double flag : {-2, -1, 0, 1}) {
      o.b.set(CUDA_R_32F, {1, 2, 3});
      o.c.set(CUDA_R_32F, {4, 5, 6});
      numbers->set(CUDA_R_32F, {flag, 2, 3, 5, 7});
      const char status = STATUS(cublasSrotm(o.handle, 3, o.B, 1, o.C, -1, at(0)));
      print("Srotm " + show({flag}), show(o.b.get()) + show(o.c.get()) + status);
    }
  }
}

// A factor of zero keeps an operand from being read, so its NaNs do not spread.
SECTION(special_values) {
  Operands o;
  const auto N = CUBLAS_OP_N;
  const auto lower = CUBLAS_FILL_MODE_LOWER;
  const float zero = 0, one = 1;
  const auto see = [&](const char* label, const std::vector<double>& a, const std::vector<double>& c,
                       const auto& call) {
    o.a.set(CUDA_R_32F, a);
    o.b.set(CUDA_R_32F, {1, 2, 3, 4});
    o.c.set(CUDA_R_32F, c);
    o.scalars.set(CUDA_R_32I, {0});
    const char status = status_of(call);
    print(label, show(o.c.get()) + show(o.scalars.get()) + status);
  };
  const std::vector<double> nans(4, NAN), plain = {1, 2, 3, 4}, upper_nan = {1, 2, NAN, 4}, singular = {1, 2, 2, 4};
#define WITH(a, c, ...) see(#__VA_ARGS__ " on " #a ", " #c, a, c, [&] { return __VA_ARGS__; })
  WITH(nans, plain, cublasSgemm(o.handle, N, N, 2, 2, 2, &zero, o.A, 2, o.B, 2, &one, o.C, 2));
  WITH(plain, nans, cublasSgemm(o.handle, N, N, 2, 2, 2, &one, o.A, 2, o.B, 2, &zero, o.C, 2));
  WITH(plain, nans, cublasSgemm(o.handle, N, N, 2, 2, 0, &one, nullptr, 2, nullptr, 2, &zero, o.C, 2));
  WITH(plain, plain, cublasSgemm(o.handle, N, N, 2, 2, 2, &zero, nullptr, 2, nullptr, 2, &zero, o.C, 2));
  WITH(plain, plain, cublasSgemm(o.handle, N, N, 0, 2, 2, &one, nullptr, 0, nullptr, 2, &zero, nullptr, 0));
  WITH(plain, plain, cublasSgemm(o.handle, N, N, 0, 2, 2, nullptr, nullptr, 1, nullptr, 2, nullptr, nullptr, 1));
  WITH(nans, plain, cublasSgemv(o.handle, N, 2, 2, &zero, o.A, 2, o.B, 1, &one, o.C, 1));
  WITH(plain, nans, cublasSgemv(o.handle, N, 2, 2, &one, o.A, 2, o.B, 1, &zero, o.C, 1));
  WITH(nans, plain, cublasSaxpy(o.handle, 4, &zero, o.A, 1, o.C, 1));
  WITH(plain, nans, cublasSscal(o.handle, 4, &zero, o.C, 1));
  WITH(nans, plain, cublasSger(o.handle, 2, 2, &zero, o.A, 1, o.B, 1, o.C, 2));
  WITH(nans, nans, cublasSgeam(o.handle, N, N, 2, 2, &zero, o.A, 2, &one, o.B, 2, o.C, 2));
  WITH(plain, nans, cublasSgeam(o.handle, CUBLAS_OP_T, N, 2, 2, &one, o.A, 2, &zero, nullptr, 2, o.C, 2));
  WITH(plain, plain, cublasSgeam(o.handle, N, N, 2, 2, &one, o.C, 2, &one, o.B, 2, o.C, 2));
  WITH(plain, plain, cublasSgeam(o.handle, CUBLAS_OP_T, N, 2, 2, &one, o.C, 2, &one, o.B, 2, o.C, 2));
  WITH(plain, plain, cublasSgeam(o.handle, N, N, 1, 2, &one, o.A, 2, &one, o.C, 1, o.C, 2));
  WITH(upper_nan, nans, cublasSsymm(o.handle, CUBLAS_SIDE_LEFT, lower, 2, 2, &one, o.A, 2, o.B, 2, &zero, o.C, 2));
  WITH(upper_nan, plain,
       cublasStrmm(o.handle, CUBLAS_SIDE_LEFT, lower, N, CUBLAS_DIAG_NON_UNIT, 2, 2, &one, o.A, 2, o.C, 2, o.C, 2));
  WITH(plain, plain,
       cublasStrsm(o.handle, CUBLAS_SIDE_LEFT, lower, N, CUBLAS_DIAG_NON_UNIT, 2, 2, &zero, o.A, 2, o.C, 2));
  WITH(upper_nan, plain, cublasIsamax(o.handle, 4, o.A, 1, o.scalars.pointer()));
  WITH(upper_nan, plain, cublasIsamin(o.handle, 4, o.A, 1, o.scalars.pointer()));
  WITH(nans, plain, cublasIsamax(o.handle, 4, o.A, 1, o.scalars.pointer()));

  Buffer arrays, info;
  const void* const pointers[] = {o.A, o.C};
  cudaMemcpy(arrays.pointer(), static_cast<const void*>(pointers), sizeof pointers, cudaMemcpyHostToDevice);
  const auto with_info = [&](cublasStatus_t status) {
    cudaMemcpy(o.scalars.pointer(), info.pointer(), sizeof(int), cudaMemcpyDeviceToHost);
    return status;
  };
  // Only `info` is defined for a singular matrix.
  const auto only_info = [&](cublasStatus_t status) {
    o.c.set(CUDA_R_32F, {});
    return with_info(status);
  };
  const std::vector<double> zero_column = {0, 0, 1, 2};
  WITH(plain, singular,
       with_info(cublasSgetrfBatched(o.handle, 2, arrays.pointer(8), 2, info.pointer(16), info.pointer(), 1)));
  WITH(plain, zero_column,
       with_info(cublasSgetrfBatched(o.handle, 2, arrays.pointer(8), 2, info.pointer(16), info.pointer(), 1)));
  WITH(plain, plain, with_info(cublasSgetrfBatched(o.handle, 2, arrays.pointer(8), 2, nullptr, info.pointer(), 1)));
  WITH(plain, plain,
       with_info(
           cublasSgetriBatched(o.handle, 2, arrays.pointer(), 2, nullptr, arrays.pointer(8), 2, info.pointer(), 1)));
  WITH(zero_column, plain,
       only_info(
           cublasSgetriBatched(o.handle, 2, arrays.pointer(), 2, nullptr, arrays.pointer(8), 2, info.pointer(), 1)));
  WITH(singular, plain,
       only_info(cublasSmatinvBatched(o.handle, 2, arrays.pointer(), 2, arrays.pointer(8), 2, info.pointer(), 1)));
  WITH(plain, plain,
       cublasSmatinvBatched(o.handle, 33, arrays.pointer(), 33, arrays.pointer(8), 33, info.pointer(), 1));
  WITH(plain, plain,
       cublasSgeqrfBatched(o.handle, 2, 2, arrays.pointer(8), 2, arrays.pointer(), o.scalars.pointer(), 1));
  WITH(plain, plain,
       cublasSgeqrfBatched(o.handle, 2, 2, arrays.pointer(), 2, arrays.pointer(8), o.scalars.pointer(), 1));
  WITH(zero_column, plain,
       cublasSgeqrfBatched(o.handle, 2, 2, arrays.pointer(), 2, arrays.pointer(8), o.scalars.pointer(), 1));
  WITH(zero_column, plain,
       only_info(cublasSgelsBatched(o.handle, N, 2, 2, 1, arrays.pointer(), 2, arrays.pointer(8), 2,
                                    o.scalars.pointer(), info.pointer(), 1)));

  o.a.set(CUDA_C_32F, {1, 2, 3, 4, 5, 6, 7, 8});
  o.c.set(CUDA_C_32F, {0, 0, 0, 0});
  o.scalars.set(CUDA_C_32F, {1, 0, 0, 0});
  const char status = STATUS(
      cublasCgemv(o.handle, CUBLAS_OP_CONJG, 2, 2, o.scalars.pointer(), o.A, 2, o.A, 1, o.scalars.pointer(8), o.C, 1));
  print("Cgemv with CUBLAS_OP_CONJG", show(o.c.get()) + status);

  float norm = 0;
  for (const double scale : {1e30, 1e-30}) {
    o.a.set(CUDA_R_32F, {3 * scale, 4 * scale});
    cublasSnrm2(o.handle, 2, o.A, 1, &norm);
    print("Snrm2", show({norm}));
  }
  double wide_norm = 0;
  for (const double scale : {1e300, 1e-300}) {
    o.a.set(CUDA_R_64F, {3 * scale, 4 * scale});
    cublasDnrm2(o.handle, 2, o.A, 1, &wide_norm);
    print("Dnrm2", show({wide_norm}));
  }
}

// Sizes that cross the tiles of a product and the blocks of a solve.
SECTION(large) {
  Operands o;
  const auto N = CUBLAS_OP_N, T = CUBLAS_OP_T;
  const auto see = [&](const char* label, cudaDataType type, const auto& call) {
    o.fill(type, type, type, 70000);
    const char status = status_of(call);
    print(label, digest_of({&o.c}) + status);
  };
#define LARGE(type, ...) see(#__VA_ARGS__, type, [&] { return __VA_ARGS__; })
  LARGE(CUDA_R_32F, cublasSgemm(o.handle, N, T, 2100, 33, 31, o.alpha, o.A, 2101, o.B, 35, o.beta, o.C, 2102));
  LARGE(CUDA_R_32F, cublasSgemm(o.handle, T, N, 2100, 30, 33, o.alpha, o.A, 33, o.B, 35, o.beta, o.C, 2102));
  LARGE(CUDA_R_64F, cublasDgemm(o.handle, T, T, 61, 1100, 63, o.alpha, o.A, 63, o.B, 1101, o.beta, o.C, 62));
  LARGE(CUDA_R_32F, cublasSgemm(o.handle, N, N, 60, 1100, 500, o.alpha, o.A, 63, o.B, 500, o.beta, o.C, 62));
  LARGE(CUDA_C_32F, cublasCgemm(o.handle, CUBLAS_OP_C, N, 50, 600, 40, o.alpha, o.A, 41, o.B, 42, o.beta, o.C, 51));
  LARGE(CUDA_R_32F, cublasSsbmv(o.handle, CUBLAS_FILL_MODE_UPPER, 20000, 2, o.alpha, o.A, 3, o.B, 1, o.beta, o.C, -1));
  // A sparse triangle keeps every sum small.
  std::vector<double> sparse(size_t{150} * 150);
  for (size_t i = 0; i < 150; ++i) {
    sparse[i * 151] = i % 3 == 0 ? -1 : 1;
    if (i >= 40) sparse[i * 150 + i * 7 % (i - 30)] = sparse[i * 11 % (i - 30) * 150 + i] = 1;
  }
  for (const cublasSideMode_t side : {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT}) {
    for (const cublasFillMode_t part : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
      LARGE(CUDA_R_64F, (o.a.set(CUDA_R_64F, sparse), cublasDtrsm(o.handle, side, part, N, CUBLAS_DIAG_NON_UNIT, 150,
                                                                  149, o.alpha, o.A, 150, o.C, 151)));
    }
  }
}

// A product with the identity shows how each mode rounds its inputs. The answers are in units of 2^-13 above 1.
SECTION(input_rounding) {
  Operands o;
  constexpr size_t kSize = 256;
  std::vector<double> identity(kSize * kSize), numbers(kSize * kSize);
  for (size_t i = 0; i < kSize; ++i) identity[i * kSize + i] = 1;
  const std::vector<double> offsets = {1, 3, 4, 5, 12, 31, 32, 33, 96};
  for (size_t i = 0; i < offsets.size(); ++i) numbers[i] = 1 + offsets[i] * 0x1p-13;
  o.a.set(CUDA_R_32F, numbers);
  o.b.set(CUDA_R_32F, identity);
  o.c.set(CUDA_R_32F, offsets);
  const float one = 1, zero = 0;
  const auto see = [&](const std::string& label, char status) {
    std::vector<double> results = o.c.get();
    for (double& each : results) each = (each - 1) * 0x1p13;
    print(label, show(results) + status);
  };
  const auto N = CUBLAS_OP_N;
  for (const cublasMath_t mode :
       {CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH}) {
    cublasSetMathMode(o.handle, mode);
    const std::string in_mode = " in mode " + std::to_string(mode);
    see("Sgemm" + in_mode,
        STATUS(cublasSgemm(o.handle, N, N, kSize, kSize, kSize, &one, o.A, kSize, o.B, kSize, &zero, o.C, kSize)));
    see("Sgemm with one column" + in_mode,
        STATUS(cublasSgemm(o.handle, N, N, kSize, 1, kSize, &one, o.A, kSize, o.B, kSize, &zero, o.C, kSize)));
    see("Sgemv" + in_mode, STATUS(cublasSgemv(o.handle, N, kSize, kSize, &one, o.A, kSize, o.B, 1, &zero, o.C, 1)));
    for (const cublasComputeType_t compute :
         {CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF,
          CUBLAS_COMPUTE_32F_FAST_TF32}) {
      for (const cublasGemmAlgo_t algorithm : {CUBLAS_GEMM_DEFAULT, CUBLAS_GEMM_DEFAULT_TENSOR_OP}) {
        see("GemmEx " + std::to_string(compute) + " " + std::to_string(algorithm) + in_mode,
            STATUS(cublasGemmEx(o.handle, N, N, kSize, kSize, kSize, &one, o.A, CUDA_R_32F, kSize, o.B, CUDA_R_32F,
                                kSize, &zero, o.C, CUDA_R_32F, kSize, compute, algorithm)));
      }
    }
  }
}

}  // namespace
}  // namespace survey
