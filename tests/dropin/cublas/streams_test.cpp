// The sanitizer takes a routine for work in its handle's stream.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

namespace {

/// What the sanitizer says when one stream scales the even elements, and another every second one from `start` on.
std::string reports_on_two_scalings(int start) {
  constexpr int kCount = 64;
  constexpr float kFactor = 2;
  setenv("PTXRUN_SANITIZE", "on", 1);
  cublasHandle_t handle = nullptr;
  void* memory = nullptr;
  EXPECT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(cudaMalloc(&memory, sizeof(float) * 4 * kCount), cudaSuccess);
  cudaMemset(memory, 0, sizeof(float) * 4 * kCount);
  testing::internal::CaptureStderr();
  for (const int first : {0, start}) {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    cublasSetStream(handle, stream);
    EXPECT_EQ(cublasSscal(handle, kCount, &kFactor, static_cast<float*>(memory) + first, 2), CUBLAS_STATUS_SUCCESS);
  }
  cublasDestroy(handle);
  cudaDeviceReset();
  return testing::internal::GetCapturedStderr();
}

TEST(CublasStreams, RaceOnlyOnTheElementsThatTheyShare) {
  EXPECT_EQ(reports_on_two_scalings(1), "");
  EXPECT_THAT(reports_on_two_scalings(2), testing::ContainsRegex("race: [^\n]*at offset 8 .*cublasSscal"));
}

}  // namespace
