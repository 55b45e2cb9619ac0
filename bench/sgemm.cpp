// Times cublasSgemm beside Eigen's own product, on one core. This file is compiled for the host's widest vectors.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

float* upload(const Eigen::MatrixXf& matrix) {
  void* memory = nullptr;
  const size_t size = static_cast<size_t>(matrix.size()) * sizeof(float);
  cudaMalloc(&memory, size);
  cudaMemcpy(memory, matrix.data(), size, cudaMemcpyHostToDevice);
  return static_cast<float*>(memory);
}

}  // namespace

int main() {
  constexpr int kSize = 1024, kRepeats = 30;
  constexpr float kOne = 1, kZero = 0;
  setenv("PTXRUN_CORES", "1", 1);
  const Eigen::MatrixXf a = Eigen::MatrixXf::Random(kSize, kSize), b = Eigen::MatrixXf::Random(kSize, kSize);
  Eigen::MatrixXf expected = a, found = a;
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  float *const left = upload(a), *const right = upload(b), *const result = upload(a);
  double eigen = 1e9, ours = 1e9;
  for (int i = 0; i < kRepeats; ++i) {
    eigen = std::min(eigen, seconds_of([&] { expected.noalias() = a * b; }));
    ours = std::min(ours, seconds_of([&] {
                      cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &kOne, left, kSize, right,
                                  kSize, &kZero, result, kSize);
                      cudaDeviceSynchronize();
                    }));
  }
  cublasGetMatrix(kSize, kSize, sizeof(float), result, kSize, found.data(), kSize);
  if (!found.isApprox(expected)) return std::puts("the results differ"), 1;
  constexpr double kGigaflops = 2e-9 * kSize * kSize * kSize;
  std::printf("Eigen (%s): %.1f GFLOP/s\ncublasSgemm: %.1f GFLOP/s, %.0f%% of that\n",
              Eigen::SimdInstructionSetsInUse(), kGigaflops / eigen, kGigaflops / ours, 100 * eigen / ours);
}
