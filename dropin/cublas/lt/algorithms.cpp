// Heuristics and algorithms. There is one algorithm, which needs no workspace, and any ID or configuration selects it.
#include "dropin/cublas/lt/problem.h"

namespace ptxrun::cublas {
namespace {

void describe_algorithm(cublasLtMatmulHeuristicResult_t& result) {
  result.workspaceSize = 0;
  result.state = CUBLAS_STATUS_SUCCESS;
  result.wavesCount = 1;
}

uint32_t capability(cublasLtMatmulAlgoCapAttributes_t attribute) {
  switch (attribute) {
    case CUBLASLT_ALGO_CAP_STRIDED_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_POINTER_ARRAY_BATCH_SUPPORT:
    case CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_A_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_B_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_C_BYTES:
    case CUBLASLT_ALGO_CAP_MIN_ALIGNMENT_D_BYTES: return 1;
    case CUBLASLT_ALGO_CAP_POINTER_MODE_MASK:
      return CUBLASLT_POINTER_MODE_MASK_HOST | CUBLASLT_POINTER_MODE_MASK_DEVICE;
    case CUBLASLT_ALGO_CAP_EPILOGUE_MASK: return 2 * kGradientOfB - 1;
    default:
      require(attribute >= 0 && attribute <= CUBLASLT_ALGO_CAP_FLOATING_POINT_EMULATION_SUPPORT,
              "the attribute is unknown");
  }
  return 0;
}

}  // namespace
}  // namespace ptxrun::cublas

using namespace ptxrun::cublas;

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int most,
                                              cublasLtMatmulHeuristicResult_t results[], int* count) {
  return guard(__func__, [&] {
    require_handle(handle);
    required(count) = 0;
    require(most > 0, "at least one algorithm must be asked for");
    const bool is_given = descriptor_of(preference).search_mode == CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID;
    const Problem checked(operation, a, b, c, d);
    if (!is_given) initialize(&required(results).algo, {});
    describe_algorithm(required(results));
    for (cublasLtMatmulHeuristicResult_t& unused : std::span(results + 1, static_cast<size_t>(most - 1)))
      unused.state = CUBLAS_STATUS_NOT_SUPPORTED;
    *count = 1;
  });
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                       cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* algorithm,
                                       cublasLtMatmulHeuristicResult_t* result) {
  return guard(__func__, [&] {
    require_handle(handle);
    descriptor_of(algorithm);
    const Problem checked(operation, a, b, c, d);
    describe_algorithm(required(result));
  });
}

cublasStatus_t cublasLtMatmulAlgoGetIds(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale,
                                        cudaDataType a, cudaDataType b, cudaDataType c, cudaDataType d, int most,
                                        int ids[], int* count) {
  return guard(__func__, [&] {
    require_handle(handle);
    require(most > 0, "at least one algorithm must be asked for");
    required(count) = are_supported(compute, scale, a, b, c, d) ? 1 : 0;
    required(ids) = Algorithm().id;
  });
}

cublasStatus_t cublasLtMatmulAlgoInit(cublasLtHandle_t handle, cublasComputeType_t /*compute*/, cudaDataType /*scale*/,
                                      cudaDataType /*a*/, cudaDataType /*b*/, cudaDataType /*c*/, cudaDataType /*d*/,
                                      int id, cublasLtMatmulAlgo_t* algorithm) {
  return guard(__func__, [&] {
    require_handle(handle);
    initialize(algorithm, {.id = id});
  });
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                 cublasLtMatmulAlgoCapAttributes_t attribute, void* buffer, size_t size,
                                                 size_t* written) {
  return guard(__func__, [&] {
    descriptor_of(algorithm);
    const auto give = [&](auto value) { give_attribute(std::as_bytes(std::span(&value, 1)), buffer, size, written); };
    if (attribute == CUBLASLT_ALGO_CAP_TILE_IDS || attribute == CUBLASLT_ALGO_CAP_STAGES_IDS) {
      // The lists are empty, whatever room there is for them.
      if (written != nullptr) *written = 0;
    } else if (attribute == CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS) {
      give(CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA);
    } else {
      give(capability(attribute));
    }
  });
}
