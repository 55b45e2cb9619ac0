#include "dropin/cublas/elements.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "interp/numerics/convert.h"
#include "interp/numerics/soft_float.h"

namespace ptxrun::cublas {
namespace {

template <bool kHasInfinity>
struct Fp8 {
  static constexpr numerics::Format kFormat = kHasInfinity ? numerics::kE5m2 : numerics::kE4m3;

  explicit Fp8(float value)
      : bits(static_cast<uint8_t>(numerics::float_to_float(
            std::bit_cast<uint32_t>(value), {.to = kFormat, .to_integer = {}, .from_integer = {}, .finite = true}))) {}
  explicit operator float() const {
    static const auto kValues = [] {
      std::array<float, 256> values{};
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = std::bit_cast<float>(static_cast<uint32_t>(numerics::convert(numerics::kF32, kFormat, i, {})));
      return values;
    }();
    return kValues[bits];
  }

  uint8_t bits;
};

/// Calls `body.operator()<Part>()` with the C++ type of the elements' parts.
template <class Body>
auto with_part_type(cudaDataType type, const Body& body) {
  switch (real_type_of(type)) {
    case CUDA_R_16F: return body.template operator()<Eigen::half>();
    case CUDA_R_16BF: return body.template operator()<Eigen::bfloat16>();
    case CUDA_R_32F: return body.template operator()<float>();
    case CUDA_R_64F: return body.template operator()<double>();
    case CUDA_R_8I: return body.template operator()<int8_t>();
    case CUDA_R_8U: return body.template operator()<uint8_t>();
    case CUDA_R_32I: return body.template operator()<int32_t>();
    case CUDA_R_64I: return body.template operator()<int64_t>();
    case CUDA_R_8F_E4M3: return body.template operator()<Fp8<false>>();
    case CUDA_R_8F_E5M2: return body.template operator()<Fp8<true>>();
    default: throw Refusal{CUBLAS_STATUS_NOT_SUPPORTED, "no routine takes elements of this type"};
  }
}

template <class Real, class Part>
Real widen(Part part) {
  if constexpr (std::is_class_v<Part>) {
    return static_cast<float>(part);
  } else {
    return static_cast<Real>(part);
  }
}

template <class Part, class Real>
Part narrow(Real value) {
  if constexpr (std::is_class_v<Part>) {
    return Part(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<Part>) {
    return static_cast<Part>(value);
  } else {
    if (std::isnan(value)) return 0;
    if constexpr (sizeof(Part) == 1)
      value = std::clamp<Real>(value, std::numeric_limits<Part>::min(), std::numeric_limits<Part>::max());
    return static_cast<Part>(std::llrint(value));
  }
}

}  // namespace

cudaDataType real_type_of(cudaDataType type) {
  switch (type) {
    case CUDA_C_16F: return CUDA_R_16F;
    case CUDA_C_16BF: return CUDA_R_16BF;
    case CUDA_C_32F: return CUDA_R_32F;
    case CUDA_C_64F: return CUDA_R_64F;
    case CUDA_C_8I: return CUDA_R_8I;
    default: return type;
  }
}

size_t size_of(cudaDataType type) {
  return with_part_type(type, []<class Part> { return sizeof(Part); }) * (is_complex(type) ? 2 : 1);
}

template <class T>
void decode(cudaDataType type, const std::byte* from, std::span<T> to) {
  with_part_type(type, [&]<class Part> {
    const auto* const parts = reinterpret_cast<const Part*>(from);
    if constexpr (std::is_same_v<T, Complex>) {
      const bool has_two_parts = is_complex(type);
      for (size_t i = 0; i < to.size(); ++i)
        to[i] =
            has_two_parts ? T(widen<double>(parts[2 * i]), widen<double>(parts[2 * i + 1])) : widen<double>(parts[i]);
    } else {
      for (size_t i = 0; i < to.size(); ++i) to[i] = widen<T>(parts[i]);
    }
  });
}

template <class T>
void encode(cudaDataType type, std::span<const T> from, std::byte* to) {
  with_part_type(type, [&]<class Part> {
    auto* parts = reinterpret_cast<Part*>(to);
    if (is_complex(type)) {
      for (const T& each : from) {
        *parts++ = narrow<Part>(std::real(each));
        *parts++ = narrow<Part>(std::imag(each));
      }
    } else {
      for (const T& each : from) *parts++ = narrow<Part>(std::real(each));
    }
  });
}

template void decode(cudaDataType, const std::byte*, std::span<float>);
template void decode(cudaDataType, const std::byte*, std::span<double>);
template void decode(cudaDataType, const std::byte*, std::span<Complex>);
template void encode(cudaDataType, std::span<const float>, std::byte*);
template void encode(cudaDataType, std::span<const double>, std::byte*);
template void encode(cudaDataType, std::span<const Complex>, std::byte*);

float round_to_tf32(float value) {
  constexpr uint32_t kUnit = 1U << 13;
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + kUnit / 2 - 1 + bits / kUnit % 2) & ~(kUnit - 1);
  return std::isnan(value) ? value : std::bit_cast<float>(rounded);
}

}  // namespace ptxrun::cublas
