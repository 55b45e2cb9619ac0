// cublasLtMatrixTransform: C = alpha op(A) + beta op(B), between any orders.
#include "dropin/cublas/device.h"
#include "dropin/cublas/lt/descriptors.h"

namespace ptxrun::cublas {
namespace {

bool can_transform(cudaDataType scale, cudaDataType from, cudaDataType to) {
  if (from == CUDA_R_8I || from == CUDA_R_32I) return to == from && (scale == CUDA_R_32F || scale == CUDA_R_32I);
  if (scale == CUDA_R_32F && (is_16_bit_float(from) || is_16_bit_float(to)))
    return to == from || to == scale || from == scale;
  return from == scale && to == scale && is_among(scale, {CUDA_R_16F, CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F});
}

/// Unlike a product, a transform truncates and wraps, as a cast in C does.
double cast_to_integer(double value, cudaDataType type) {
  const int64_t whole = std::llrint(std::trunc(value));
  return type == CUDA_R_8I ? static_cast<int8_t>(whole) : static_cast<int32_t>(whole);
}

/// A transform into a tiled order fills the rest of each tile with zeros.
Matrix in_whole_tiles(Matrix matrix, cublasLtOrder_t order) {
  if (order <= CUBLASLT_ORDER_ROW) return matrix;
  const auto round_up = [](Index& size, Index multiple) { size = (size + multiple - 1) / multiple * multiple; };
  round_up(matrix.columns, 32);
  round_up(matrix.rows, order == CUBLASLT_ORDER_COL32 ? 1 : order == CUBLASLT_ORDER_COL4_4R2_8C ? 8 : 32);
  return matrix;
}

/// For this call alone, the stride of a planar matrix counts complex elements.
Matrix transformed_matrix(const char* name, const void* address, const Layout& layout) {
  Matrix matrix = layout.matrix_at(name, address);
  if (matrix.plane_bytes != 0) matrix.batch_bytes *= 2;
  return matrix;
}

}  // namespace
}  // namespace ptxrun::cublas

cublasStatus_t cublasLtMatrixTransform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t description,
                                       const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                                       const void* beta, const void* b, cublasLtMatrixLayout_t b_layout, void* c,
                                       cublasLtMatrixLayout_t c_layout, cudaStream_t stream) {
  using namespace ptxrun::cublas;
  const char* const name = __func__;
  return guard(name, [&] {
    require_handle(handle);
    const Transform transform = descriptor_of(description);
    const Layout to = descriptor_of(c_layout);
    const Matrix sum = transformed_matrix("C", &required(static_cast<char*>(c)), to);
    require_support(transform.pointer_mode <= CUBLASLT_POINTER_MODE_DEVICE, "vectors of factors are not implemented");
    struct Term {
      Factor factor = Complex(0);
      Matrix matrix;
    };
    const auto term_of = [&](const char* operand, const void* factor, const void* address,
                             cublasLtMatrixLayout_t layout, cublasOperation_t op) {
      if (address == nullptr) return Term{.matrix = sum};
      const Layout from = descriptor_of(layout);
      const Matrix matrix = transformed_matrix(operand, address, from).under(op);
      require(matrix.height() == sum.height() && matrix.width() == sum.width() && from.batch_count == to.batch_count,
              "the sizes or batch counts do not fit together");
      const auto part = [&](cudaDataType type) {
        return (from.plane_offset | to.plane_offset) != 0 ? real_type_of(type) : type;
      };
      require_support(can_transform(part(transform.scale_type), part(from.type), part(to.type)),
                      "this combination of types is not supported");
      require_support(from.order <= CUBLASLT_ORDER_COL32, "a matrix in this order can only be written");
      return Term{{"a factor", {factor, transform.scale_type}, transform.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE},
                  matrix};
    };
    const std::array terms = {term_of("A", alpha, a, a_layout, transform.op_a),
                              term_of("B", beta, b, b_layout, transform.op_b)};
    launch(name, stream, [=](Device& device) {
      with_field(to.type, [&]<class T> {
        for (Index i = 0; i < to.batch_count; ++i) {
          const auto load = [&](const Term& term) {
            return device.load_times(device.get<T>(term.factor), device.member(term.matrix, i));
          };
          Dense<T> values = load(terms[0]) + load(terms[1]);
          if (to.type == CUDA_R_8I || to.type == CUDA_R_32I) {
            for (T& each : values.reshaped()) each = cast_to_integer(std::real(each), to.type);
          }
          const Matrix place = in_whole_tiles(device.member(sum, i), to.order);
          values.conservativeResizeLike(Dense<T>::Zero(place.height(), place.width()));
          device.store(place, values);
        }
      });
    });
  });
}
