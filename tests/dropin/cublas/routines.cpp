// Every routine with a type in its name: on random arguments, and with one argument at a time out of range.
#include <cmath>

#include "survey.h"

namespace survey {
namespace {

/// The arguments of any routine. Each takes those that it needs.
class Routines {
 public:
  enum Data : uint8_t { kIntegers, kUnits, kRounded };
  struct Routine {
    std::string name;
    cudaDataType input;
    cudaDataType output;
    cudaDataType scalar;
    Data data;
    std::function<cublasStatus_t()> call;
  };

  Routines() {
    cublasCreate(&live_handle);
    add_level_1();
    add_level_2();
    add_level_3();
    add_factorizations();
  }

  void choose_arguments(const Routine& routine) {
    const auto operation = [] { return draw_from({CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}); };
    handle = live_handle;
    ta = operation();
    tb = operation();
    uplo = draw_from({CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER});
    diag = draw_from({CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT});
    side = draw_from({CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT});
    for (int* size : {&m, &n, &k}) *size = draw(1, 6);
    for (int* width : {&kl, &ku}) *width = draw(0, 2);
    for (int* leading : {&lda, &ldb, &ldc}) *leading = draw(7, 9);
    for (int* increment : {&incx, &incy}) *increment = draw_from({1, 1, 2, 3, -1, -2});
    batch = draw(1, 3);
    sa = draw_from({0, kStride});
    fill(routine, draw(0, 1) == 1);
  }

  void fill(const Routine& routine, bool scalars_on_device) {
    routine.data == kUnits ? a.fill_with_units(routine.input, kElements) : a.fill(routine.input, kElements);
    b.fill(routine.input, kElements);
    c.fill(routine.output, kElements);
    cublasSetPointerMode(live_handle, scalars_on_device ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    scalars = scalars_on_device ? &device_scalars : &host_scalars;
    scalars->fill(routine.scalar, 8);
    index = scalars_on_device ? &device_index : &host_index;
    index->set(CUDA_R_32I, {-7, 0});
    info.set(CUDA_R_32I, std::vector<double>(4, -7));
    host_info.set(CUDA_R_32I, {-7});
    // Each pivot is at or below the diagonal, as in a factorization.
    std::vector<double> rows(24);
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = draw(static_cast<int>(i) % n + 1, n);
    pivots.set(CUDA_R_32I, rows);
    alpha = scalars->pointer();
    beta = scalars->pointer(scalars->element_size());
    std::vector<void*> pointers;
    for (const Buffer* each : {&a, &b, &c}) {
      for (const size_t i : {2, 0, 1}) pointers.push_back(each->pointer(i * kStride * each->element_size()).address);
    }
    cudaMemcpy(arrays.pointer(), static_cast<const void*>(pointers.data()), pointers.size() * sizeof(void*),
               cudaMemcpyHostToDevice);
  }

  std::string answer(const Routine& routine) {
    const char status = status_of(routine.call);
    if (status != '.') return {status};
    return digest_of({&a, &b, &c, scalars, index, &info, &host_info, &pivots},
                     routine.data == kRounded ? 0.0137 : 0x1p-10);
  }

  std::vector<Routine> all;
  cublasHandle_t handle = nullptr;
  cublasOperation_t ta{}, tb{};
  cublasFillMode_t uplo{};
  cublasDiagType_t diag{};
  cublasSideMode_t side{};
  int m = 0, n = 0, k = 0, kl = 0, ku = 0, lda = 0, ldb = 0, ldc = 0, incx = 0, incy = 0, batch = 0;
  long long sa = 0;
  AnyPointer alpha, beta;
  cublasHandle_t live_handle = nullptr;
  Buffer host_info{false};

 private:
  static constexpr int kStride = 64;
  static constexpr size_t kElements = size_t{3} * kStride;

  void add_level_1();
  void add_level_2();
  void add_level_3();
  void add_factorizations();

  /// A dominant diagonal, so that rounding errors stay small, and pivots that no tie decides.
  void condition_a() {
    if (lda <= 0) return;
    const cudaDataType type = a.element_size() == 16       ? CUDA_C_64F
                              : a.get().size() > kElements ? CUDA_C_32F
                              : a.element_size() == 8      ? CUDA_R_64F
                                                           : CUDA_R_32F;
    std::vector<double> numbers = a.get();
    const size_t parts = numbers.size() / kElements;
    for (size_t i = 0; i < kElements; ++i) {
      const int row = static_cast<int>(i % kStride) % lda, column = static_cast<int>(i % kStride) / lda;
      numbers[parts * i] += draw(1, 31) / 64.0 + (n > 0 && row == (column + 1) % n ? 20 : 0);
    }
    a.set(type, numbers);
  }

  Buffer a, b, c, arrays, info, pivots, device_scalars, device_index;
  Buffer host_scalars{false}, host_index{false};
  Buffer* scalars = nullptr;
  Buffer* index = nullptr;
  const AnyPointer A = a.pointer(), B = b.pointer(), C = c.pointer();
  const AnyPointer As = arrays.pointer(), Bs = arrays.pointer(24), Cs = arrays.pointer(48);
  Data data = kIntegers;
};

#define MIXED(name, input, output, scalar, ...) \
  all.push_back({#name, input, output, scalar, data, [this] { return cublas##name(handle, __VA_ARGS__); }});
#define ONE(name, type, ...) MIXED(name, type, type, type, __VA_ARGS__)
#define SD(stem, ...) ONE(S##stem, CUDA_R_32F, __VA_ARGS__) ONE(D##stem, CUDA_R_64F, __VA_ARGS__)
#define CZ(stem, ...) ONE(C##stem, CUDA_C_32F, __VA_ARGS__) ONE(Z##stem, CUDA_C_64F, __VA_ARGS__)
#define SDCZ(stem, ...) SD(stem, __VA_ARGS__) CZ(stem, __VA_ARGS__)

void Routines::add_level_1() {
  SDCZ(scal_v2, n, alpha, A, incx)
  ONE(Csscal_v2, CUDA_C_32F, n, alpha, A, incx)
  ONE(Zdscal_v2_64, CUDA_C_64F, n, alpha, A, incx)
  SDCZ(axpy_v2, n, alpha, A, incx, C, incy)
  SDCZ(copy_v2, n, A, incx, C, incy)
  SDCZ(swap_v2, n, A, incx, C, incy)
  SD(dot_v2, n, A, incx, B, incy, alpha)
  CZ(dotu_v2, n, A, incx, B, incy, alpha)
  CZ(dotc_v2, n, A, incx, B, incy, alpha)
  SD(asum_v2, n, A, incx, alpha)
  ONE(Scasum_v2, CUDA_C_32F, n, A, incx, alpha)
  ONE(Dzasum_v2, CUDA_C_64F, n, A, incx, alpha)
  ONE(Isamax_v2, CUDA_R_32F, n, A, incx, index->pointer())
  ONE(Idamin_v2, CUDA_R_64F, n, A, incx, index->pointer())
  ONE(Icamin_v2_64, CUDA_C_32F, n, A, incx, index->pointer())
  ONE(Izamax_v2_64, CUDA_C_64F, n, A, incx, index->pointer())
  SDCZ(rot_v2, n, A, incx, C, incy, alpha, beta)
  ONE(Csrot_v2, CUDA_C_32F, n, A, incx, C, incy, alpha, beta)
  ONE(Zdrot_v2, CUDA_C_64F, n, A, incx, C, incy, alpha, beta)
  data = kRounded;
  SD(nrm2_v2, n, A, incx, alpha)
  ONE(Scnrm2_v2, CUDA_C_32F, n, A, incx, alpha)
  ONE(Dznrm2_v2, CUDA_C_64F, n, A, incx, alpha)
  data = kIntegers;
}

void Routines::add_level_2() {
  SDCZ(gemv_v2, ta, m, n, alpha, A, lda, B, incx, beta, C, incy)
  SD(gemv_v2_64, ta, m, n, alpha, A, lda, B, incx, beta, C, incy)
  SDCZ(gbmv_v2, ta, m, n, kl, ku, alpha, A, lda, B, incx, beta, C, incy)
  SDCZ(trmv_v2, uplo, ta, diag, n, A, lda, C, incx)
  SDCZ(tbmv_v2, uplo, ta, diag, n, kl, A, lda, C, incx)
  SDCZ(tpmv_v2, uplo, ta, diag, n, A, C, incx)
  SDCZ(symv_v2, uplo, n, alpha, A, lda, B, incx, beta, C, incy)
  CZ(hemv_v2, uplo, n, alpha, A, lda, B, incx, beta, C, incy)
  SD(sbmv_v2, uplo, n, kl, alpha, A, lda, B, incx, beta, C, incy)
  CZ(hbmv_v2, uplo, n, kl, alpha, A, lda, B, incx, beta, C, incy)
  SD(spmv_v2, uplo, n, alpha, A, B, incx, beta, C, incy)
  CZ(hpmv_v2, uplo, n, alpha, A, B, incx, beta, C, incy)
  SD(ger_v2, m, n, alpha, A, incx, B, incy, C, ldc)
  CZ(geru_v2, m, n, alpha, A, incx, B, incy, C, ldc)
  CZ(gerc_v2, m, n, alpha, A, incx, B, incy, C, ldc)
  SDCZ(syr_v2, uplo, n, alpha, A, incx, C, ldc)
  CZ(her_v2, uplo, n, alpha, A, incx, C, ldc)
  SD(spr_v2, uplo, n, alpha, A, incx, C)
  CZ(hpr_v2, uplo, n, alpha, A, incx, C)
  SDCZ(syr2_v2, uplo, n, alpha, A, incx, B, incy, C, ldc)
  CZ(her2_v2, uplo, n, alpha, A, incx, B, incy, C, ldc)
  SD(spr2_v2, uplo, n, alpha, A, incx, B, incy, C)
  CZ(hpr2_v2, uplo, n, alpha, A, incx, B, incy, C)
#define BATCHED ta, m, n, alpha, As, lda, Bs, incx, beta, Cs, incy, batch
#define STRIDED ta, m, n, alpha, A, lda, sa, B, incx, kStride, beta, C, incy, kStride, batch
  SDCZ(gemvBatched, BATCHED)
  SDCZ(gemvStridedBatched, STRIDED)
  MIXED(HSHgemvBatched, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, BATCHED)
  MIXED(TSSgemvBatched, CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F, BATCHED)
  MIXED(HSSgemvStridedBatched, CUDA_R_16F, CUDA_R_32F, CUDA_R_32F, STRIDED)
  MIXED(TSTgemvStridedBatched, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, STRIDED)
#undef BATCHED
#undef STRIDED
  data = kUnits;
  SDCZ(trsv_v2, uplo, ta, diag, n, A, lda, C, incx)
  SDCZ(tbsv_v2, uplo, ta, diag, n, kl, A, lda, C, incx)
  SDCZ(tpsv_v2, uplo, ta, diag, n, A, C, incx)
  data = kIntegers;
}

void Routines::add_level_3() {
#define PLAIN ta, tb, m, n, k, alpha, A, lda, B, ldb, beta, C, ldc
#define BATCHED ta, tb, m, n, k, alpha, As, lda, Bs, ldb, beta, Cs, ldc, batch
#define STRIDED ta, tb, m, n, k, alpha, A, lda, sa, B, ldb, kStride, beta, C, ldc, kStride, batch
  SDCZ(gemm_v2, PLAIN)
  SD(gemm_v2_64, PLAIN)
  CZ(gemm3m, PLAIN)
  ONE(Hgemm, CUDA_R_16F, PLAIN)
  SDCZ(gemmBatched, BATCHED)
  ONE(HgemmBatched, CUDA_R_16F, BATCHED)
  ONE(Cgemm3mBatched, CUDA_C_32F, BATCHED)
  SDCZ(gemmStridedBatched, STRIDED)
  ONE(HgemmStridedBatched, CUDA_R_16F, STRIDED)
  ONE(Cgemm3mStridedBatched_64, CUDA_C_32F, STRIDED)
#undef PLAIN
#undef BATCHED
#undef STRIDED
  SD(gemmGroupedBatched, std::vector{ta, tb}.data(), std::vector{tb, ta}.data(), std::vector{m, 2}.data(),
     std::vector{n, 3}.data(), std::vector{k, 1}.data(), alpha, As, std::vector{lda, 7}.data(), Bs,
     std::vector{ldb, 7}.data(), beta, Cs, std::vector{ldc, 7}.data(), 2, std::vector{std::min(batch, 2), 1}.data())
  SDCZ(syrk_v2, uplo, ta, n, k, alpha, A, lda, beta, C, ldc)
  CZ(herk_v2, uplo, ta, n, k, alpha, A, lda, beta, C, ldc)
  SDCZ(syr2k_v2, uplo, ta, n, k, alpha, A, lda, B, ldb, beta, C, ldc)
  CZ(her2k_v2, uplo, ta, n, k, alpha, A, lda, B, ldb, beta, C, ldc)
  SDCZ(syrkx, uplo, ta, n, k, alpha, A, lda, B, ldb, beta, C, ldc)
  CZ(herkx, uplo, ta, n, k, alpha, A, lda, B, ldb, beta, C, ldc)
  SDCZ(symm_v2, side, uplo, m, n, alpha, A, lda, B, ldb, beta, C, ldc)
  CZ(hemm_v2, side, uplo, m, n, alpha, A, lda, B, ldb, beta, C, ldc)
  SDCZ(trmm_v2, side, uplo, ta, diag, m, n, alpha, A, lda, B, ldb, C, ldc)
  SDCZ(geam, ta, tb, m, n, alpha, A, lda, beta, B, ldb, C, ldc)
  SDCZ(dgmm, side, m, n, A, lda, B, incx, C, ldc)
  SDCZ(tpttr, uplo, n, A, C, ldc)
  SDCZ(trttp, uplo, n, A, lda, C)
  data = kUnits;
  SDCZ(trsm_v2, side, uplo, ta, diag, m, n, alpha, A, lda, C, ldc)
  SDCZ(trsmBatched, side, uplo, ta, diag, m, n, alpha, As, lda, Cs, ldc, batch)
}

void Routines::add_factorizations() {
  data = kUnits;
  SDCZ(getrsBatched, ta, n, k, As, lda, pivots.pointer(), Cs, ldc, host_info.pointer(), batch)
  SDCZ(getriBatched, n, As, lda, pivots.pointer(), Cs, ldc, info.pointer(), batch)
  data = kRounded;
  SDCZ(getrfBatched, n, (condition_a(), As), lda, pivots.pointer(), info.pointer(), batch)
  SDCZ(matinvBatched, n, (condition_a(), As), lda, Cs, ldc, info.pointer(), batch)
  SDCZ(geqrfBatched, m, n, (condition_a(), As), lda, Cs, host_info.pointer(), batch)
  SDCZ(gelsBatched, ta == CUBLAS_OP_C ? CUBLAS_OP_N : ta, m, n, k, (condition_a(), As), lda, Cs, ldc,
       host_info.pointer(), info.pointer(), batch)
}

SECTION(results) {
  Routines routines;
  for (const auto& routine : routines.all) {
    std::string answers;
    for (unsigned seed = 0; seed < 24; ++seed) {
      reseed(seed);
      routines.choose_arguments(routine);
      answers += routines.answer(routine) + " ";
    }
    print(routine.name, answers);
  }
}

// The groups are: handle, operations, fill mode, diagonal, side; m, n, k, kl, ku, batch count; lda, ldb, ldc; incx,
// incy; alpha.
SECTION(errors) {
  Routines r;
  for (const auto& routine : r.all) {
    if (routine.input == CUDA_R_64F || routine.input == CUDA_C_64F) continue;
    for (const bool is_transposed : {false, true}) {
      reseed(1);
      r.choose_arguments(routine);
      r.ta = r.tb = !is_transposed ? CUBLAS_OP_N : routine.name.starts_with("Cher") ? CUBLAS_OP_C : CUBLAS_OP_T;
      r.side = is_transposed ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
      std::tie(r.m, r.n, r.k, r.kl, r.ku, r.incx, r.incy) = std::tuple(4, 3, 5, 2, 1, 1, 1);
      r.fill(routine, false);
      std::string answers;
      const auto vary = [&]<class T>(T& argument, std::initializer_list<std::type_identity_t<T>> values) {
        const T kept = argument;
        for (const T value : values) {
          argument = value;
          r.host_info.set(CUDA_R_32I, {0});
          answers += status_of(routine.call);
          if (const double info = r.host_info.get().front(); info != 0)
            answers += "(" + std::to_string(std::lround(info)) + ")";
        }
        argument = kept;
        answers += ' ';
      };
      // NVIDIA's library crashes on these, or tries to launch an empty grid.
      const bool checks_batch =
          routine.name.find("gemv") == std::string::npos && routine.name.find("getrs") == std::string::npos;
      if (checks_batch) vary(r.handle, {nullptr});
      for (cublasOperation_t* each : {&r.ta, &r.tb}) vary(*each, {CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_CONJG});
      vary(r.uplo, {CUBLAS_FILL_MODE_FULL, static_cast<cublasFillMode_t>(3)});
      vary(r.diag, {static_cast<cublasDiagType_t>(2)});
      vary(r.side, {static_cast<cublasSideMode_t>(2)});
      for (int* each : {&r.m, &r.n, &r.k, &r.kl, &r.ku}) vary(*each, {-1, 0});
      if (checks_batch) vary(r.batch, {-1, 0});
      for (int* each : {&r.lda, &r.ldb, &r.ldc}) vary(*each, {0, 2, 3, 4, 5});
      for (int* each : {&r.incx, &r.incy}) vary(*each, {0});
      // Most other routines crash on a null scalar.
      if (routine.name.ends_with("gemm_v2")) vary(r.alpha, {AnyPointer()});
      print(routine.name + (is_transposed ? " transposed" : ""), answers);
    }
  }
}

// Sizes, increments and factors of zero, with which parts of a call do nothing.
SECTION(zeros) {
  Routines r;
  for (const auto& routine : r.all) {
    std::string answers;
    for (int* argument : {&r.m, &r.n, &r.k, &r.batch, &r.incx}) {
      // Several threads of a GPU would write the one element.
      const auto has = [&](const char* stem) { return routine.name.find(stem) != std::string::npos; };
      if (argument == &r.incx && (has("swap") || has("rot"))) continue;
      // NVIDIA's library tries to launch an empty grid.
      if (argument == &r.batch && has("getrs")) continue;
      reseed(2);
      r.choose_arguments(routine);
      r.ta = CUBLAS_OP_N;
      *argument = 0;
      answers += r.answer(routine) + " ";
    }
    print(routine.name, answers);
  }
}

}  // namespace
}  // namespace survey
