// The survey prints what cuBLAS answers, and asserts nothing: a GPU's lines are the expected ones. Operands hold small
// integers, so that sums are exact in any order.
#pragma once

#include <cublasLt.h>
#include <cublasXt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace survey {

bool add_section(const char* name, void (*body)());
void print(std::string label, const std::string& answer);

/// One character for a call's status: a dot for success, its number in hexadecimal, or X if the call crashed.
char status_of(const std::function<cublasStatus_t()>& call);

/// From `least` to `most`. The same on every machine, unlike the standard distributions.
int draw(int least, int most);
void reseed(unsigned seed);
template <class T>
T draw_from(std::initializer_list<T> choices) {
  return choices.begin()[draw(0, static_cast<int>(choices.size()) - 1)];
}

std::string name_of(cudaDataType type);
bool is_complex(cudaDataType type);

/// A pointer to whatever a call wants.
struct AnyPointer {
  void* address = nullptr;
  template <class T>
  operator T*() const {
    return static_cast<T*>(address);
  }
};

/// Memory on the device or the host, and the numbers that were last put in it. A complex element is two numbers.
class Buffer {
 public:
  explicit Buffer(bool is_on_device = true);
  AnyPointer pointer(size_t bytes = 0) const { return {memory_ + bytes}; }
  size_t element_size() const;

  void set(cudaDataType type, const std::vector<double>& numbers);
  /// Integers from -`most` to `most`.
  void fill(cudaDataType type, size_t count, int most = 2);
  /// 1, -1, i and -i, so that divisions are exact too.
  void fill_with_units(cudaDataType type, size_t count);
  /// Waits for the device first.
  std::vector<double> get() const;

 private:
  bool is_on_device_;
  std::byte* memory_ = nullptr;
  cudaDataType type_ = CUDA_R_32F;
  size_t count_ = 0;
};

/// Three characters for the buffers' numbers, each rounded to a multiple of `step`. The sign of a zero is ignored.
std::string digest_of(std::initializer_list<const Buffer*> buffers, double step = 0x1p-10);
std::string show(const std::vector<double>& numbers);

constexpr std::initializer_list<cudaDataType> kTypes = {
    CUDA_R_16F,     CUDA_R_16BF, CUDA_R_32F,  CUDA_R_64F, CUDA_R_8I,  CUDA_R_32I, CUDA_R_8F_E4M3,
    CUDA_R_8F_E5M2, CUDA_C_16F,  CUDA_C_16BF, CUDA_C_32F, CUDA_C_64F, CUDA_C_8I};
constexpr std::initializer_list<cublasComputeType_t> kComputeTypes = {
    CUBLAS_COMPUTE_16F,           CUBLAS_COMPUTE_16F_PEDANTIC,
    CUBLAS_COMPUTE_32F,           CUBLAS_COMPUTE_32F_PEDANTIC,
    CUBLAS_COMPUTE_32F_FAST_16F,  CUBLAS_COMPUTE_32F_FAST_16BF,
    CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_32F_EMULATED_16BFX9,
    CUBLAS_COMPUTE_64F,           CUBLAS_COMPUTE_64F_PEDANTIC,
    CUBLAS_COMPUTE_32I,           CUBLAS_COMPUTE_32I_PEDANTIC};

}  // namespace survey

#define SECTION(name)                                                     \
  void section_##name();                                                  \
  const bool added_##name = ::survey::add_section(#name, section_##name); \
  void section_##name()

#define STATUS(...) ::survey::status_of([&] { return __VA_ARGS__; })
#define SEE(...) ::survey::print(#__VA_ARGS__, std::string(1, STATUS(__VA_ARGS__)))
