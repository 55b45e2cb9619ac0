// cuBLASLt: descriptors, types, layouts, epilogues and scales.
#include "survey.h"

namespace survey {
namespace {

struct Types {
  cublasComputeType_t compute;
  cudaDataType scale, a, b, c, d;

  std::string name() const {
    return std::to_string(compute) + "," + name_of(scale) + "," + name_of(a) + "," + name_of(b) + "," + name_of(c) +
           "," + name_of(d);
  }
};

constexpr auto kE4m3 = CUDA_R_8F_E4M3;
constexpr Types kSingle{CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F};
constexpr Types kQuarter{CUBLAS_COMPUTE_32F, CUDA_R_32F, kE4m3, kE4m3, CUDA_R_16BF, CUDA_R_16BF};
constexpr Types kToQuarter{CUBLAS_COMPUTE_32F, CUDA_R_32F, kE4m3, kE4m3, CUDA_R_16F, kE4m3};
constexpr Types kInteger{CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I};
constexpr Types kBytes{CUBLAS_COMPUTE_32I, CUDA_R_32F, CUDA_R_8I, CUDA_R_8I, CUDA_R_8I, CUDA_R_8I};
constexpr std::initializer_list<Types> kUsualTypes = {
    kSingle,
    {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_16BF},
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUDA_R_32F},
    {CUBLAS_COMPUTE_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},
    {CUBLAS_COMPUTE_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
    {CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},
    kInteger,
    kBytes,
    kQuarter,
    {CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_8F_E5M2, kE4m3, CUDA_R_32F, CUDA_R_32F},
    kToQuarter};

template <class T>
cublasStatus_t set(cublasLtMatmulDescOpaque_t& operation, cublasLtMatmulDescAttributes_t attribute, T value) {
  return cublasLtMatmulDescSetAttribute(&operation, attribute, &value, sizeof value);
}
template <class T>
cublasStatus_t set(cublasLtMatrixLayoutOpaque_t& layout, cublasLtMatrixLayoutAttribute_t attribute, T value) {
  return cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof value);
}

/// D = alpha op(A) op(B) + beta C, where A is transposed unless a test says otherwise.
struct Matmul {
  Matmul() {
    cublasLtCreate(&handle);
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspace,
                                         sizeof kWorkspace);
  }

  void describe(const Types& types, int m = 32, int n = 16, int k = 16, bool ta = true, bool tb = false) {
    cublasLtMatmulDescInit(&operation, types.compute, types.scale);
    set(operation, CUBLASLT_MATMUL_DESC_TRANSA, ta ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(operation, CUBLASLT_MATMUL_DESC_TRANSB, tb ? CUBLAS_OP_T : CUBLAS_OP_N);
    cublasLtMatrixLayoutInit(&la, types.a, ta ? k : m, ta ? m : k, ta ? k : m);
    cublasLtMatrixLayoutInit(&lb, types.b, tb ? n : k, tb ? k : n, tb ? n : k);
    cublasLtMatrixLayoutInit(&lc, types.c, m, n, m);
    cublasLtMatrixLayoutInit(&ld, types.d, m, n, m);
  }
  void fill(const Types& types, size_t count = 1024) {
    reseed(5);
    a.fill(types.a, count, 1);
    b.fill(types.b, count, 1);
    c.fill(types.c, count);
    d.fill(types.d, count);
    scalars.set(types.scale, is_complex(types.scale) ? std::vector{2.0, 1.0, -1.0, 1.0} : std::vector{2.0, -1.0});
    alpha = scalars.pointer();
    beta = scalars.pointer(scalars.element_size());
    A = a.pointer();
    C = c.pointer();
    for (Buffer* each : {&bias, &aux, &amax}) each->set(CUDA_R_32F, {0, 0});
  }
  void start(const Types& types) {
    describe(types);
    fill(types);
  }

  char search() {
    int count = 0;
    const char status =
        STATUS(cublasLtMatmulAlgoGetHeuristic(handle, &operation, &la, &lb, &lc, &ld, preference, 1, &found, &count));
    return status == '.' && count == 0 ? '0' : status;
  }
  char multiply(const cublasLtMatmulAlgo_t* algorithm) {
    return STATUS(cublasLtMatmul(handle, &operation, alpha, A, &la, b.pointer(), &lb, beta, C, &lc, d.pointer(), &ld,
                                 algorithm, workspace.pointer(), kWorkspace, nullptr));
  }
  /// The statuses of the search and of the product, or the digest if both succeed.
  std::string answer(double step = 0x1p-10) {
    const char searched = search();
    const char multiplied = multiply(searched == '.' ? &found.algo : nullptr);
    if (searched != '.' || multiplied != '.') return std::string{searched, multiplied, ' '};
    return digest_of({&d, &bias, &aux, &amax}, step) + " ";
  }

  static constexpr size_t kWorkspace = 4 << 20;
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t la{}, lb{}, lc{}, ld{};
  cublasLtMatmulHeuristicResult_t found{};
  Buffer a, b, c, d, bias, aux, amax, scales, workspace, scalars{false};
  AnyPointer alpha, beta, A, C;
};

/// Prints a line for each of the usual types. `vary` calls its argument after each change to the problem.
void for_usual_types(const char* label, Matmul& p, const std::function<void(const Types&, std::string&)>& vary) {
  for (const Types& types : kUsualTypes) {
    std::string answers;
    p.start(types);
    vary(types, answers);
    print(label + (" " + types.name()), answers);
  }
}

SECTION(lt_types) {
  Matmul p;
  for (const cublasComputeType_t compute : kComputeTypes) {
    for (const cudaDataType scale : {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_R_32I, CUDA_C_32F, CUDA_C_64F}) {
      std::string answers;
      for (const cudaDataType a : kTypes) {
        for (const cudaDataType b : kTypes) {
          if (a != b && (a < kE4m3 || b < kE4m3)) continue;
          for (const cudaDataType c : kTypes) {
            for (const cudaDataType d : kTypes) {
              // With a fast compute type, the heuristic does not look at the outputs of floats.
              if ((a == CUDA_R_32F || a == CUDA_C_32F) && c != a) continue;
              const Types types{compute, scale, a, b, c, d};
              p.describe(types);
              if (p.search() != '.') continue;
              p.fill(types);
              answers += types.name().substr(3) + ":" + p.answer();
            }
          }
        }
      }
      if (!answers.empty()) print(std::to_string(compute), answers);
    }
  }
}

SECTION(lt_layouts) {
  Matmul p;
  for_usual_types("transposes", p, [&](const Types& types, std::string& answers) {
    for (const int which : {0, 1, 2, 3}) {
      p.describe(types, 32, 16, 16, which / 2 == 1, which % 2 == 1);
      answers += p.answer();
    }
    p.describe(types);
    set(p.operation, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_C);
    answers += p.answer();
  });
  for_usual_types("row order", p, [&](const Types& types, std::string& answers) {
    for (const int which : {1, 2, 3, 4, 8, 12, 15}) {
      p.describe(types, 16, 16, 16);
      int bit = 1;
      for (auto* layout : {&p.la, &p.lb, &p.lc, &p.ld}) {
        if ((which & bit) != 0) set(*layout, CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
        bit *= 2;
      }
      answers += p.answer();
    }
  });
  for_usual_types("sizes", p, [&](const Types& types, std::string& answers) {
    for (const auto& [m, n, k] : {std::tuple(17, 16, 16),
                                  {20, 16, 16},
                                  {24, 16, 16},
                                  {16, 3, 16},
                                  {16, 16, 17},
                                  {16, 16, 20},
                                  {16, 16, 24},
                                  {0, 16, 16},
                                  {16, 16, 0}}) {
      p.describe(types, m, n, k);
      answers += p.answer();
    }
  });
  for_usual_types("batches", p, [&](const Types& types, std::string& answers) {
    for (auto* layout : {&p.la, &p.lb, &p.lc, &p.ld}) {
      set(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
      set(*layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t{layout == &p.lb ? 0 : 512});
      answers += p.answer();
    }
    p.describe(types);
    p.C = p.d.pointer();
    answers += types.c == types.d ? p.answer() : "";
  });
  for_usual_types("pointer modes", p, [&](const Types& types, std::string& answers) {
    p.scales.fill(types.scale, 128);
    for (const int mode : {1, 2, 3, 4}) {
      set(p.operation, CUBLASLT_MATMUL_DESC_POINTER_MODE, mode);
      p.alpha = p.scales.pointer();
      p.beta = mode == 4 ? p.scalars.pointer() : p.scales.pointer(64 * p.scales.element_size());
      answers += p.answer();
    }
  });

  p.start(kSingle);
  const Buffer arrays;
  const void* const pointers[] = {p.a.pointer(2048), p.A,          p.b.pointer(), p.b.pointer(), p.C, p.c.pointer(2048),
                                  p.d.pointer(2048), p.d.pointer()};
  cudaMemcpy(arrays.pointer(), static_cast<const void*>(pointers), sizeof pointers, cudaMemcpyHostToDevice);
  for (auto* layout : {&p.la, &p.lb, &p.lc, &p.ld}) {
    set(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 2);
    set(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, CUBLASLT_BATCH_MODE_POINTER_ARRAY);
  }
  SEE(cublasLtMatmul(p.handle, &p.operation, p.alpha, arrays.pointer(), &p.la, arrays.pointer(16), &p.lb, p.beta,
                     arrays.pointer(32), &p.lc, arrays.pointer(48), &p.ld, nullptr, nullptr, 0, nullptr));
  print("arrays of pointers", digest_of({&p.d}));

  for (const cudaDataType output : {CUDA_C_16F, CUDA_C_32F}) {
    const Types planar{CUBLAS_COMPUTE_32F, CUDA_C_32F, CUDA_C_16F, CUDA_C_16F, output, output};
    p.start(planar);
    for (auto* layout : {&p.la, &p.lb, &p.lc, &p.ld}) set(*layout, CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, int64_t{2048});
    print("planar " + planar.name(), p.answer());
  }

  for (const cublasLtOrder_t order : {CUBLASLT_ORDER_COL4_4R2_8C, CUBLASLT_ORDER_COL32_2R_4R4}) {
    p.describe(kInteger, 32, 32, 32, false, true);
    p.fill(kInteger);
    p.scalars.set(CUDA_R_32I, {1, 0});
    for (auto* layout : {&p.la, &p.lb, &p.lc, &p.ld}) {
      set(*layout, CUBLASLT_MATRIX_LAYOUT_ORDER, layout == &p.lb ? order : CUBLASLT_ORDER_COL32);
      set(*layout, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{1024});
    }
    print("tiled " + std::to_string(order), p.answer());
  }
}

SECTION(lt_epilogues) {
  Matmul p;
  for (const int epilogue : {2, 4, 6, 32, 36, 130, 134, 136, 152, 160, 164, 192, 208, 256, 512}) {
    std::string answers;
    for (const Types& types : kUsualTypes) {
      // BGRADA needs A as it is, and BGRADB needs B transposed.
      p.describe(types, 32, 16, 16, epilogue != 256 || types.a >= kE4m3, epilogue == 512 && types.a < kE4m3);
      p.fill(types);
      const cudaDataType wide = types.d == kE4m3 ? CUDA_R_16F : types.d;
      p.bias.fill(types.d == CUDA_R_8I ? CUDA_R_32F : types.a >= kE4m3 && wide == CUDA_R_32F ? CUDA_R_16BF : wide, 32);
      const bool is_mask = (epilogue & (2 | 8)) != 0;
      is_mask ? p.aux.fill(CUDA_R_8I, 256, 127) : p.aux.fill(types.d, 512);
      // GELU is approximated. Far from 0 it is x or 0 all the same, and its slope 1 or 0.
      if ((epilogue & (32 | 64)) != 0 && !is_complex(types.d)) {
        p.scalars.set(types.scale, {8, -8});
        for (Buffer* each : {&p.bias, &p.aux}) {
          std::vector<double> numbers = each->get();
          for (double& number : numbers) number *= 8;
          each->set(each == &p.aux                           ? types.d
                    : types.d == CUDA_R_8I                   ? CUDA_R_32F
                    : types.a >= kE4m3 && wide == CUDA_R_32F ? CUDA_R_16BF
                                                             : wide,
                    numbers);
        }
      }
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
      if ((epilogue & (4 | 16 | 256 | 512)) != 0) set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.pointer());
      if ((epilogue & 128) != 0) set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer());
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{is_mask ? 128 : 32});
      answers += p.answer(0.25);
    }
    print(std::to_string(epilogue), answers);
  }
  for_usual_types("bias types", p, [&](const Types& /*types*/, std::string& answers) {
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.pointer());
    for (const cudaDataType type : {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F}) {
      p.bias.fill(type, 32);
      set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, type);
      answers += p.answer();
    }
  });

  for (const Types& types : {kSingle, kBytes}) {
    for (const cublasLtEpilogue_t epilogue : {CUBLASLT_EPILOGUE_RELU_AUX, CUBLASLT_EPILOGUE_GELU_AUX}) {
      p.start(types);
      p.a.set(types.a, std::vector<double>(512));
      p.c.set(types.c, {-20, 0, 10, 100, -100, 0, 11, 0, 12});
      p.d.set(types.d, std::vector<double>(9));
      p.aux.set(CUDA_R_8I, std::vector<double>(20, 7));
      p.scalars.set(CUDA_R_32F, {1, 1.5});
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer());
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{128});
      const char status = p.multiply(nullptr);
      print("auxiliary bytes of " + std::to_string(epilogue) + " " + types.name(),
            show(p.d.get()) + show(p.aux.get()) + status);
    }
  }

  // A is zero, so D shows the function of C.
  for (const cublasLtEpilogue_t epilogue : {CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_DGELU}) {
    p.start(kSingle);
    const std::vector<double> points = {-3, -1, -0.25, 0.5, 1, 2};
    p.a.set(CUDA_R_32F, std::vector<double>(512));
    p.c.set(CUDA_R_32F, epilogue == CUBLASLT_EPILOGUE_GELU ? points : std::vector<double>(6, 1));
    p.aux.set(CUDA_R_32F, points);
    p.d.set(CUDA_R_32F, points);
    p.scalars.set(CUDA_R_32F, {1, 1});
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
    if (epilogue == CUBLASLT_EPILOGUE_DGELU)
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer());
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{32});
    const char status = p.multiply(nullptr);
    std::vector<double> thousandths = p.d.get();
    for (double& each : thousandths) each = static_cast<int>(each * 1000);
    print("values of " + std::to_string(epilogue), show(thousandths) + status);
  }
}

SECTION(lt_scales) {
  Matmul p;
  for_usual_types("each scale", p, [&](const Types& types, std::string& answers) {
    p.scales.set(CUDA_R_32F, {0.5});
    for (const auto attribute : {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                                 CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
                                 CUBLASLT_MATMUL_DESC_AMAX_D_POINTER}) {
      p.start(types);
      set(p.operation, attribute, (attribute == CUBLASLT_MATMUL_DESC_AMAX_D_POINTER ? p.amax : p.scales).pointer());
      answers += p.answer();
    }
  });
  for (const cudaDataType aux_type : {kE4m3, CUDA_R_16F}) {
    p.start(kToQuarter);
    p.scales.set(CUDA_R_32F, {64, 0, 0, 0, 0.25});
    p.scalars.set(CUDA_R_32F, {16, -16});
    p.aux.fill(aux_type, 512);
    p.amax.set(CUDA_R_32F, {1000, 0, 0, 0, 1000});
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_AUX);
    set(p.operation, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, p.scales.pointer());
    set(p.operation, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, p.amax.pointer());
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer());
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{32});
    set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, aux_type);
    if (aux_type == kE4m3) {
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, p.scales.pointer(16));
      set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER, p.amax.pointer(16));
    }
    const std::string answer = p.answer(0.25);
    print("saturation, with an auxiliary matrix of " + name_of(aux_type), answer + show(p.amax.get()));
  }
  for (int a_mode = 0; a_mode <= 5; ++a_mode) {
    for (int b_mode = 0; b_mode <= 5; ++b_mode) {
      // NVIDIA's library aborts on these.
      if (a_mode * b_mode == 15) continue;
      const Types types{CUBLAS_COMPUTE_32F, CUDA_R_32F, kE4m3, kE4m3, CUDA_R_32F, CUDA_R_32F};
      p.describe(types, 144, 132, 256);
      set(p.operation, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, a_mode);
      set(p.operation, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, b_mode);
      set(p.operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, p.scales.pointer());
      set(p.operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, p.scales.pointer(2048));
      std::string answer = {p.search()};
      if (answer == ".") {
        p.fill(types, size_t{144} * 256);
        p.scales.fill(CUDA_R_32F, 1024);
        answer = p.answer();
      }
      print("modes " + std::to_string(a_mode) + std::to_string(b_mode), answer);
    }
  }
}

SECTION(lt_errors) {
  Matmul p;
#define CHANGED(...) \
  p.start(kSingle);  \
  __VA_ARGS__;       \
  print(#__VA_ARGS__, p.answer())
  CHANGED(set(p.la, CUBLASLT_MATRIX_LAYOUT_ROWS, uint64_t{8}));
  CHANGED(set(p.lb, CUBLASLT_MATRIX_LAYOUT_COLS, uint64_t{8}));
  CHANGED(set(p.lc, CUBLASLT_MATRIX_LAYOUT_COLS, uint64_t{8}));
  CHANGED(set(p.la, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{8}));
  CHANGED(set(p.ld, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{8}));
  CHANGED(set(p.lc, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{0}));
  CHANGED(set(p.lc, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{48}));
  CHANGED(set(p.lc, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{48}), p.C = p.d.pointer());
  CHANGED(set(p.la, CUBLASLT_MATRIX_LAYOUT_ORDER, 7));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_TRANSA, 3));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_TRANSC, CUBLAS_OP_T));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_LOWER));
  CHANGED(p.describe(kSingle, 16, 16, 16), set(p.operation, CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_LOWER));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_POINTER_MODE, 5));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU_AUX));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_AUX),
          set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer()),
          set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t{64}));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADA),
          set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.pointer()));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BGRADB),
          set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.pointer()));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU),
          set(p.lc, CUBLASLT_MATRIX_LAYOUT_ORDER, 1), set(p.ld, CUBLASLT_MATRIX_LAYOUT_ORDER, 1));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS),
          set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.c.pointer()),
          set(p.lc, CUBLASLT_MATRIX_LAYOUT_ORDER, 1), set(p.ld, CUBLASLT_MATRIX_LAYOUT_ORDER, 1));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1}));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, 3));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.pointer()));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer()));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, CUDA_R_16F));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU),
          set(p.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias.pointer()));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU),
          set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer()));
  CHANGED(set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU),
          set(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, p.aux.pointer()));
  CHANGED(p.A = {});
  CHANGED(p.C = {});
  CHANGED(p.C = {}, p.scalars.set(CUDA_R_32F, {1, 0}));
  p.start(kSingle);
  int count = 0;
  SEE(cublasLtMatmul(nullptr, &p.operation, p.alpha, p.A, &p.la, p.A, &p.lb, p.beta, p.C, &p.lc, p.C, &p.ld, nullptr,
                     nullptr, 0, nullptr));
  SEE(cublasLtMatmul(p.handle, &p.operation, p.alpha, p.A, &p.la, p.A, &p.lb, p.beta, p.C, nullptr, p.C, &p.ld, nullptr,
                     nullptr, 0, nullptr));
  SEE(cublasLtMatmul(p.handle, &p.operation, p.alpha, p.A, &p.la, p.A, &p.lb, p.beta, p.C, &p.lc, nullptr, &p.ld,
                     nullptr, nullptr, 0, nullptr));
  p.scalars.set(CUDA_R_32F, {1, 0});
  SEE(cublasLtMatmul(p.handle, &p.operation, p.alpha, p.A, &p.la, p.A, &p.lb, p.beta, nullptr, nullptr, p.C, &p.ld,
                     nullptr, nullptr, 0, nullptr));
  SEE(cublasLtMatmulAlgoGetHeuristic(p.handle, &p.operation, &p.la, &p.lb, &p.lc, &p.ld, p.preference, 0, &p.found,
                                     &count));
  SEE(cublasLtMatmulAlgoGetHeuristic(p.handle, &p.operation, &p.la, &p.lb, &p.lc, &p.ld, nullptr, 1, &p.found, &count));
  SEE(cublasLtMatmulAlgoGetHeuristic(nullptr, &p.operation, &p.la, &p.lb, &p.lc, &p.ld, p.preference, 1, &p.found,
                                     &count));
  SEE(cublasLtMatmulAlgoGetHeuristic(p.handle, &p.operation, &p.la, &p.lb, &p.lc, &p.ld, p.preference, 1, &p.found,
                                     &count));
  SEE(cublasLtMatmulAlgoCheck(p.handle, &p.operation, &p.la, &p.lb, &p.lc, &p.ld, &p.found.algo, &p.found));
  SEE(cublasLtMatmulAlgoCheck(p.handle, &p.operation, &p.la, &p.lb, &p.lc, &p.ld, nullptr, &p.found));
  SEE(cublasLtMatmulAlgoGetIds(p.handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                               0, &count, &count));
  SEE(cublasLtMatmulAlgoInit(p.handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                             -1, &p.found.algo));
  SEE(cublasLtMatmulAlgoInit(p.handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                             0, nullptr));
  SEE(cublasLtMatmulDescDestroy(nullptr));
  SEE(cublasLtMatrixLayoutDestroy(nullptr));
  SEE(cublasLtDestroy(nullptr));
  SEE(cublasLtMatmulDescInit_internal(&p.operation, 8, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  SEE(cublasLtMatrixLayoutCreate(nullptr, CUDA_R_32F, 1, 1, 1));
  SEE(cublasLtLoggerSetLevel(9));
  cublasHandle_t plain = nullptr;
  cublasCreate(&plain);
  p.handle = reinterpret_cast<cublasLtHandle_t>(plain);
  CHANGED(static_cast<void>("with a handle of cuBLAS"));
}

/// For each attribute: its size and default, and the statuses of wrong sizes and of setting it.
template <class Descriptor, class Attribute>
void see_attributes(const char* name, Descriptor* descriptor, int last,
                    cublasStatus_t (*put)(Descriptor*, Attribute, const void*, size_t), const auto& get) {
  for (int number = 0; number <= last; ++number) {
    const auto attribute = static_cast<Attribute>(number);
    size_t size = 0, written = 0;
    int64_t value[2] = {};
    std::string answers = {STATUS(get(descriptor, attribute, nullptr, 0, &size))};
    if (answers == ".") {
      answers = {STATUS(get(descriptor, attribute, value, size, nullptr)),
                 STATUS(get(descriptor, attribute, value, size + 1, &written)),
                 STATUS(get(descriptor, attribute, nullptr, 0, nullptr)),
                 STATUS(put(descriptor, attribute, value, size)),
                 STATUS(put(descriptor, attribute, value, size + 1)),
                 STATUS(put(descriptor, attribute, nullptr, size))};
      answers += " " + std::to_string(size) + " " + std::to_string(value[0]);
    }
    print(name + (" " + std::to_string(number)), answers);
  }
}

SECTION(lt_attributes) {
  Matmul p;
  p.describe(kSingle, 32, 16, 8, false);
  see_attributes("operation", &p.operation, 39, cublasLtMatmulDescSetAttribute, cublasLtMatmulDescGetAttribute);
  see_attributes("layout", &p.la, 9, cublasLtMatrixLayoutSetAttribute, cublasLtMatrixLayoutGetAttribute);
  cublasLtMatmulPreferenceOpaque_t preference;
  cublasLtMatmulPreferenceInit(&preference);
  see_attributes("preference", &preference, 13, cublasLtMatmulPreferenceSetAttribute,
                 cublasLtMatmulPreferenceGetAttribute);
  cublasLtMatrixTransformDescOpaque_t transform;
  cublasLtMatrixTransformDescInit(&transform, CUDA_R_16F);
  see_attributes("transform", &transform, 4, cublasLtMatrixTransformDescSetAttribute,
                 cublasLtMatrixTransformDescGetAttribute);
  cublasLtEmulationDescOpaque_t emulation;
  cublasLtEmulationDescInit(&emulation);
  see_attributes("emulation", &emulation, 6, cublasLtEmulationDescSetAttribute, cublasLtEmulationDescGetAttribute);
  cublasLtMatmulAlgo_t algorithm;
  SEE(cublasLtMatmulAlgoInit(p.handle, CUBLAS_COMPUTE_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F,
                             0, &algorithm));
  see_attributes("algorithm", &algorithm, 9, cublasLtMatmulAlgoConfigSetAttribute,
                 cublasLtMatmulAlgoConfigGetAttribute);
}

SECTION(lt_transforms) {
  Matmul p;
  cublasLtMatrixTransformDescOpaque_t transform;
  const auto answer = [&](const void* b, cublasLtMatrixLayout_t lb) {
    const char status = STATUS(cublasLtMatrixTransform(p.handle, &transform, p.alpha, p.A, &p.la, p.beta, b, lb,
                                                       p.d.pointer(), &p.ld, nullptr));
    return status == '.' ? digest_of({&p.d}) + " " : std::string{status, ' '};
  };
  for (const cudaDataType scale : {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_R_32I, CUDA_C_32F, CUDA_C_64F}) {
    for (const cudaDataType from : kTypes) {
      std::string answers;
      for (const cudaDataType to : kTypes) {
        const Types types{CUBLAS_COMPUTE_32F, scale, from, from, to, to};
        p.describe(types, 8, 8, 8);
        p.fill(types, 64);
        cublasLtMatrixTransformDescInit(&transform, scale);
        answers += answer(p.b.pointer(), &p.lb);
      }
      print(name_of(scale) + " " + name_of(from), answers);
    }
  }
  for (const Types& types : {kBytes, kInteger}) {
    const Types same{types.compute, CUDA_R_32F, types.d, types.d, types.d, types.d};
    p.describe(same, 8, 8, 8);
    p.fill(same, 8);
    p.a.set(same.a, {1, 3, -1, -3, 100, -100, 5, 7});
    p.scalars.set(CUDA_R_32F, {1.5, 0});
    cublasLtMatrixTransformDescInit(&transform, CUDA_R_32F);
    answer(nullptr, nullptr);
    print("rounding to " + name_of(same.d), show(p.d.get()));
  }
  for (const int transpose : {CUBLAS_OP_N, CUBLAS_OP_T}) {
    for (const bool is_source : {false, true}) {
      std::string answers;
      for (const auto& [order, leading] : {std::pair(0, 48), {1, 48}, {2, 1280}, {3, 1280}, {4, 2048}}) {
        p.describe(kBytes, 40, 40, 40);
        p.fill(kBytes, 4096);
        p.a.fill(CUDA_R_8I, 4096, 100);
        p.scalars.set(CUDA_R_32F, {1.5, 0});
        cublasLtMatrixTransformDescInit(&transform, CUDA_R_32F);
        cublasLtMatrixTransformDescSetAttribute(&transform, CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA, &transpose,
                                                sizeof transpose);
        set(is_source ? p.la : p.ld, CUBLASLT_MATRIX_LAYOUT_ORDER, order);
        set(is_source ? p.la : p.ld, CUBLASLT_MATRIX_LAYOUT_LD, int64_t{leading});
        answers += answer(nullptr, nullptr);
      }
      print(std::string(is_source ? "from" : "to") + " each order " + std::to_string(transpose), answers);
    }
  }
  p.describe(kBytes, 8, 8, 8);
  set(p.la, CUBLASLT_MATRIX_LAYOUT_COLS, uint64_t{4});
  print("another size", answer(nullptr, nullptr));
}

}  // namespace
}  // namespace survey
