// The types of elements in memory, and their conversion to and from the types in which routines compute.
#pragma once

#include <complex>
#include <cstddef>
#include <initializer_list>
#include <span>

#include "dropin/cublas/status.h"

namespace ptxrun::cublas {

using Complex = std::complex<double>;

template <class T>
bool is_among(T value, std::initializer_list<std::type_identity_t<T>> choices) {
  for (const T each : choices) {
    if (each == value) return true;
  }
  return false;
}

/// The type of each part of a complex element. A real type is its own.
cudaDataType real_type_of(cudaDataType type);
inline bool is_complex(cudaDataType type) { return real_type_of(type) != type; }
inline bool is_fp8(cudaDataType type) { return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2; }
inline bool is_16_bit_float(cudaDataType type) { return type == CUDA_R_16F || type == CUDA_R_16BF; }
/// Refuses a type that no routine takes.
size_t size_of(cudaDataType type);

/// T is float, double or Complex. A complex type needs Complex.
template <class T>
void decode(cudaDataType type, const std::byte* from, std::span<T> to);
/// Rounds to nearest. The 8-bit types saturate, wider integers wrap, and a real type takes the real part.
template <class T>
void encode(cudaDataType type, std::span<const T> from, std::byte* to);

/// Rounds to nearest, to the 10 bits of fraction that tensor cores keep.
float round_to_tf32(float value);

template <class T>
T conjugate(T value) {
  if constexpr (std::is_same_v<T, Complex>) return std::conj(value);
  return value;
}

/// BLAS's cheap measure of size, by which it sums, searches and chooses pivots.
template <class T>
double magnitude_of(T value) {
  return std::abs(std::real(value)) + std::abs(std::imag(value));
}

/// Calls `body.operator()<T>()` with double or Complex.
template <class Body>
void with_field(cudaDataType type, const Body& body) {
  is_complex(type) ? body.template operator()<Complex>() : body.template operator()<double>();
}

}  // namespace ptxrun::cublas
