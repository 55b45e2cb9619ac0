#include "dropin/cublas/lt/descriptors.h"

#include <cstring>

namespace ptxrun::cublas {
namespace {

template <class Descriptor, class Opaque>
Descriptor read_descriptor(const Opaque* opaque) {
  require(opaque != nullptr, "a descriptor is null");
  Descriptor descriptor;
  std::memcpy(static_cast<void*>(&descriptor), opaque, sizeof descriptor);
  return descriptor;
}

template <class Opaque, class Descriptor>
void write_descriptor(Opaque* opaque, const Descriptor& descriptor, size_t room = sizeof(Opaque)) {
  static_assert(sizeof(Descriptor) <= sizeof(Opaque));
  require(room >= sizeof(Descriptor), "the space for the descriptor is too small", CUBLAS_STATUS_ALLOC_FAILED);
  required(opaque) = {};
  std::memcpy(opaque, &descriptor, sizeof descriptor);
}

#define PTXRUN_FIELD(attribute, member) \
  case CUBLASLT_##attribute: return std::as_writable_bytes(std::span(&descriptor.member, 1))

std::span<std::byte> field_of(Layout& descriptor, int attribute) {
  switch (attribute) {
    PTXRUN_FIELD(MATRIX_LAYOUT_TYPE, type);
    PTXRUN_FIELD(MATRIX_LAYOUT_ORDER, order);
    PTXRUN_FIELD(MATRIX_LAYOUT_ROWS, rows);
    PTXRUN_FIELD(MATRIX_LAYOUT_COLS, columns);
    PTXRUN_FIELD(MATRIX_LAYOUT_LD, leading);
    PTXRUN_FIELD(MATRIX_LAYOUT_BATCH_COUNT, batch_count);
    PTXRUN_FIELD(MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch_stride);
    PTXRUN_FIELD(MATRIX_LAYOUT_PLANE_OFFSET, plane_offset);
    PTXRUN_FIELD(MATRIX_LAYOUT_BATCH_MODE, batch_mode);
    default: return {};
  }
}

std::span<std::byte> field_of(Operation& descriptor, int attribute) {
  switch (attribute) {
    PTXRUN_FIELD(MATMUL_DESC_COMPUTE_TYPE, compute);
    PTXRUN_FIELD(MATMUL_DESC_SCALE_TYPE, scale_type);
    PTXRUN_FIELD(MATMUL_DESC_POINTER_MODE, pointer_mode);
    PTXRUN_FIELD(MATMUL_DESC_TRANSA, op_a);
    PTXRUN_FIELD(MATMUL_DESC_TRANSB, op_b);
    PTXRUN_FIELD(MATMUL_DESC_TRANSC, op_c);
    PTXRUN_FIELD(MATMUL_DESC_FILL_MODE, fill_mode);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE, epilogue);
    PTXRUN_FIELD(MATMUL_DESC_BIAS_POINTER, bias);
    PTXRUN_FIELD(MATMUL_DESC_BIAS_BATCH_STRIDE, bias_stride);
    PTXRUN_FIELD(MATMUL_DESC_BIAS_DATA_TYPE, bias_type);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_POINTER, aux);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_LD, aux_leading);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, aux_stride);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, aux_type);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, aux_scaling.factors);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE, aux_scaling.mode);
    PTXRUN_FIELD(MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER, aux_amax);
    PTXRUN_FIELD(MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE, alpha_stride);
    PTXRUN_FIELD(MATMUL_DESC_SM_COUNT_TARGET, multiprocessors);
    PTXRUN_FIELD(MATMUL_DESC_SM_COUNT_TARGET + 1, undocumented);
    PTXRUN_FIELD(MATMUL_DESC_A_SCALE_POINTER, a.factors);
    PTXRUN_FIELD(MATMUL_DESC_B_SCALE_POINTER, b.factors);
    PTXRUN_FIELD(MATMUL_DESC_C_SCALE_POINTER, c.factors);
    PTXRUN_FIELD(MATMUL_DESC_D_SCALE_POINTER, d.factors);
    PTXRUN_FIELD(MATMUL_DESC_D_OUT_SCALE_POINTER, d_out.factors);
    PTXRUN_FIELD(MATMUL_DESC_A_SCALE_MODE, a.mode);
    PTXRUN_FIELD(MATMUL_DESC_B_SCALE_MODE, b.mode);
    PTXRUN_FIELD(MATMUL_DESC_C_SCALE_MODE, c.mode);
    PTXRUN_FIELD(MATMUL_DESC_D_SCALE_MODE, d.mode);
    PTXRUN_FIELD(MATMUL_DESC_D_OUT_SCALE_MODE, d_out.mode);
    PTXRUN_FIELD(MATMUL_DESC_AMAX_D_POINTER, d_amax);
    PTXRUN_FIELD(MATMUL_DESC_FAST_ACCUM, accumulates_fast);
    PTXRUN_FIELD(MATMUL_DESC_EMULATION_DESCRIPTOR, emulation);
    default: return {};
  }
}

std::span<std::byte> field_of(Transform& descriptor, int attribute) {
  switch (attribute) {
    PTXRUN_FIELD(MATRIX_TRANSFORM_DESC_SCALE_TYPE, scale_type);
    PTXRUN_FIELD(MATRIX_TRANSFORM_DESC_POINTER_MODE, pointer_mode);
    PTXRUN_FIELD(MATRIX_TRANSFORM_DESC_TRANSA, op_a);
    PTXRUN_FIELD(MATRIX_TRANSFORM_DESC_TRANSB, op_b);
    default: return {};
  }
}

std::span<std::byte> field_of(Emulation& descriptor, int attribute) {
  switch (attribute) {
    PTXRUN_FIELD(EMULATION_DESC_STRATEGY, strategy);
    PTXRUN_FIELD(EMULATION_DESC_SPECIAL_VALUES_SUPPORT, special_values);
    PTXRUN_FIELD(EMULATION_DESC_FIXEDPOINT_MANTISSA_CONTROL, mantissa_control);
    PTXRUN_FIELD(EMULATION_DESC_FIXEDPOINT_MAX_MANTISSA_BIT_COUNT, most_mantissa_bits);
    PTXRUN_FIELD(EMULATION_DESC_FIXEDPOINT_MANTISSA_BIT_OFFSET, mantissa_offset);
    PTXRUN_FIELD(EMULATION_DESC_FIXEDPOINT_MANTISSA_BIT_COUNT_POINTER, mantissa_bits);
    default: return {};
  }
}

std::span<std::byte> field_of(Preference& descriptor, int attribute) {
  switch (attribute) {
    PTXRUN_FIELD(MATMUL_PREF_SEARCH_MODE, search_mode);
    PTXRUN_FIELD(MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    PTXRUN_FIELD(MATMUL_PREF_REDUCTION_SCHEME_MASK, reduction_schemes);
    PTXRUN_FIELD(MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a_alignment);
    PTXRUN_FIELD(MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b_alignment);
    PTXRUN_FIELD(MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c_alignment);
    PTXRUN_FIELD(MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, d_alignment);
    PTXRUN_FIELD(MATMUL_PREF_MAX_WAVES_COUNT, most_waves);
    PTXRUN_FIELD(MATMUL_PREF_IMPL_MASK, implementations);
    default: return {};
  }
}

std::span<std::byte> field_of(Algorithm& descriptor, int attribute) {
  switch (attribute) {
    PTXRUN_FIELD(ALGO_CONFIG_ID, id);
    PTXRUN_FIELD(ALGO_CONFIG_TILE_ID, tile);
    PTXRUN_FIELD(ALGO_CONFIG_SPLITK_NUM, splits);
    PTXRUN_FIELD(ALGO_CONFIG_REDUCTION_SCHEME, reduction_scheme);
    PTXRUN_FIELD(ALGO_CONFIG_CTA_SWIZZLING, swizzling);
    PTXRUN_FIELD(ALGO_CONFIG_CUSTOM_OPTION, custom_option);
    PTXRUN_FIELD(ALGO_CONFIG_STAGES_ID, stages);
    PTXRUN_FIELD(ALGO_CONFIG_INNER_SHAPE_ID, inner_shape);
    PTXRUN_FIELD(ALGO_CONFIG_CLUSTER_SHAPE_ID, cluster_shape);
    default: return {};
  }
}
#undef PTXRUN_FIELD

template <class Descriptor>
std::span<std::byte> known_field_of(Descriptor& descriptor, int attribute) {
  const std::span<std::byte> field = field_of(descriptor, attribute);
  require(!field.empty(), "the attribute is unknown, or is of a later cuBLAS");
  return field;
}

template <class Opaque>
cublasStatus_t set_attribute(const char* call, Opaque* opaque, int attribute, const void* buffer, size_t size) {
  return guard(call, [&] {
    auto descriptor = descriptor_of(opaque);
    const std::span<std::byte> field = known_field_of(descriptor, attribute);
    require(buffer != nullptr && size == field.size(), "the buffer is null, or not of the attribute's size");
    require(!std::is_same_v<Opaque, cublasLtMatmulAlgo_t> || attribute != CUBLASLT_ALGO_CONFIG_ID,
            "the ID is read-only");
    std::memcpy(field.data(), buffer, size);
    write_descriptor(opaque, descriptor);
  });
}

template <class Opaque>
cublasStatus_t get_attribute(const char* call, const Opaque* opaque, int attribute, void* buffer, size_t size,
                             size_t* written) {
  return guard(call, [&] {
    auto descriptor = descriptor_of(opaque);
    give_attribute(known_field_of(descriptor, attribute), buffer, size, written);
  });
}

template <class Opaque, class Descriptor>
cublasStatus_t create_descriptor(const char* call, Opaque** opaque, const Descriptor& descriptor) {
  return guard(call, [&] {
    Opaque*& made = required(opaque);
    made = new Opaque;
    write_descriptor(made, descriptor);
  });
}

template <class Opaque, class Descriptor>
cublasStatus_t place_descriptor(const char* call, Opaque* opaque, size_t room, const Descriptor& descriptor) {
  return guard(call, [&] { write_descriptor(opaque, descriptor, room); });
}

Layout layout_of(cudaDataType type, uint64_t rows, uint64_t columns, int64_t leading) {
  return {.type = type, .rows = static_cast<Index>(rows), .columns = static_cast<Index>(columns), .leading = leading};
}

}  // namespace

Layout descriptor_of(const cublasLtMatrixLayoutOpaque_t* opaque) { return read_descriptor<Layout>(opaque); }
Operation descriptor_of(const cublasLtMatmulDescOpaque_t* opaque) { return read_descriptor<Operation>(opaque); }
Transform descriptor_of(const cublasLtMatrixTransformDescOpaque_t* opaque) {
  return read_descriptor<Transform>(opaque);
}
Emulation descriptor_of(const cublasLtEmulationDescOpaque_t* opaque) { return read_descriptor<Emulation>(opaque); }
Preference descriptor_of(const cublasLtMatmulPreferenceOpaque_t* opaque) { return read_descriptor<Preference>(opaque); }
Algorithm descriptor_of(const cublasLtMatmulAlgo_t* opaque) { return read_descriptor<Algorithm>(opaque); }
void initialize(cublasLtMatmulAlgo_t* opaque, const Algorithm& algorithm) { write_descriptor(opaque, algorithm); }

void give_attribute(std::span<const std::byte> value, void* buffer, size_t size, size_t* written) {
  require(size == 0 ? written != nullptr : buffer != nullptr && size == value.size(),
          "the buffer is null, or not of the attribute's size");
  if (size != 0) std::memcpy(buffer, value.data(), size);
  if (written != nullptr) *written = value.size();
}

Matrix Layout::matrix_at(const char* name, const void* address, bool checks_leading) const {
  require(rows >= 0 && columns >= 0 && leading >= 0 && batch_count > 0, "a size of a layout is out of range");
  require_support(order >= CUBLASLT_ORDER_COL && order <= CUBLASLT_ORDER_COL32_2R_4R4, "the order is unknown");
  Matrix matrix{name, {address, type}, rows, columns, leading};
  matrix.at.is_array = batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
  matrix.plane_bytes = is_complex(type) ? plane_offset : 0;
  if (order == CUBLASLT_ORDER_ROW) {
    std::swap(matrix.rows, matrix.columns);
    matrix.is_transposed = true;
  } else if (order != CUBLASLT_ORDER_COL) {
    using enum Matrix::Storage;
    matrix.storage = order == CUBLASLT_ORDER_COL32         ? kCol32
                     : order == CUBLASLT_ORDER_COL4_4R2_8C ? kCol4_4R2_8C
                                                           : kCol32_2R_4R4;
  }
  require(!checks_leading || leading >= matrix.rows, "a leading dimension is too small for its matrix");
  return matrix.strided(batch_stride);
}

}  // namespace ptxrun::cublas

using namespace ptxrun::cublas;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PTXRUN_DESCRIPTOR(name, Attribute)                                                                       \
  cublasStatus_t name##Destroy(name##_t descriptor) {                                                            \
    delete descriptor;                                                                                           \
    return CUBLAS_STATUS_SUCCESS;                                                                                \
  }                                                                                                              \
  cublasStatus_t name##SetAttribute(name##_t descriptor, Attribute attribute, const void* buffer, size_t size) { \
    return set_attribute(__func__, descriptor, attribute, buffer, size);                                         \
  }                                                                                                              \
  cublasStatus_t name##GetAttribute(name##_t descriptor, Attribute attribute, void* buffer, size_t size,         \
                                    size_t* written) {                                                           \
    return get_attribute(__func__, descriptor, attribute, buffer, size, written);                                \
  }
// NOLINTEND(bugprone-macro-parentheses)
PTXRUN_DESCRIPTOR(cublasLtMatrixLayout, cublasLtMatrixLayoutAttribute_t)
PTXRUN_DESCRIPTOR(cublasLtMatmulDesc, cublasLtMatmulDescAttributes_t)
PTXRUN_DESCRIPTOR(cublasLtMatrixTransformDesc, cublasLtMatrixTransformDescAttributes_t)
PTXRUN_DESCRIPTOR(cublasLtEmulationDesc, cublasLtEmulationDescAttributes_t)
PTXRUN_DESCRIPTOR(cublasLtMatmulPreference, cublasLtMatmulPreferenceAttributes_t)

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute, const void* buffer,
                                                    size_t size) {
  return set_attribute(__func__, algorithm, attribute, buffer, size);
}
cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute, void* buffer,
                                                    size_t size, size_t* written) {
  return get_attribute(__func__, algorithm, attribute, buffer, size, written);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return create_descriptor(__func__, layout, layout_of(type, rows, columns, leading));
}
cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, size_t room, cudaDataType type,
                                                 uint64_t rows, uint64_t columns, int64_t leading) {
  return place_descriptor(__func__, layout, room, layout_of(type, rows, columns, leading));
}
cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType scale_type) {
  return create_descriptor(__func__, operation, Operation{compute, scale_type});
}
cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t operation, size_t room, cublasComputeType_t compute,
                                               cudaDataType scale_type) {
  return place_descriptor(__func__, operation, room, Operation{compute, scale_type});
}
cublasStatus_t cublasLtMatrixTransformDescCreate(cublasLtMatrixTransformDesc_t* transform, cudaDataType scale_type) {
  return create_descriptor(__func__, transform, Transform{scale_type});
}
cublasStatus_t cublasLtMatrixTransformDescInit_internal(cublasLtMatrixTransformDesc_t transform, size_t room,
                                                        cudaDataType scale_type) {
  return place_descriptor(__func__, transform, room, Transform{scale_type});
}
cublasStatus_t cublasLtEmulationDescCreate(cublasLtEmulationDesc_t* emulation) {
  return create_descriptor(__func__, emulation, Emulation());
}
cublasStatus_t cublasLtEmulationDescInit_internal(cublasLtEmulationDesc_t emulation, size_t room) {
  return place_descriptor(__func__, emulation, room, Emulation());
}
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create_descriptor(__func__, preference, Preference());
}
cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference, size_t room) {
  return place_descriptor(__func__, preference, room, Preference());
}
