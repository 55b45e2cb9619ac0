// What a GPU cannot show: the checks of operands, and what the sanitizer learns. Each test has a process of its own.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <atomic>
#include <random>
#include <vector>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr float kOne = 1, kZero = 0;
constexpr cublasOperation_t kN = CUBLAS_OP_N;

class Cublas : public testing::Test {
 protected:
  static void SetUpTestSuite() { setenv("PTXRUN_SANITIZE", "on", 1); }
  void SetUp() override {
    ASSERT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    testing::internal::CaptureStderr();
    is_capturing_ = true;
  }
  void TearDown() override {
    if (is_capturing_) messages();
    cublasDestroy(handle);
    cudaDeviceReset();
  }

  std::string messages() {
    is_capturing_ = false;
    return testing::internal::GetCapturedStderr();
  }
  static float* unwritten(size_t count) {
    void* memory = nullptr;
    cudaMalloc(&memory, count * sizeof(float));
    return static_cast<float*>(memory);
  }
  static float* upload(const std::vector<float>& values) {
    float* const memory = unwritten(values.size());
    cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
    return memory;
  }
  static std::vector<float> download(const float* memory, size_t count) {
    std::vector<float> values(count);
    cudaMemcpy(values.data(), memory, count * sizeof(float), cudaMemcpyDeviceToHost);
    return values;
  }

  cublasHandle_t handle = nullptr;

 private:
  bool is_capturing_ = false;
};

TEST_F(Cublas, NamesAnOperandThatIsOneElementShort) {
  const float* const a = upload({1, 2, 3, 4});
  EXPECT_EQ(cublasSgemm(handle, kN, kN, 2, 2, 2, &kOne, a, 2, upload({1, 2, 3}), 2, &kZero, unwritten(4), 2),
            CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_THAT(messages(), HasSubstr("cublasSgemm_v2: out of bounds: read of B, which spans 16 bytes"));
}

TEST_F(Cublas, TheLastColumnNeedsNoPadding) {
  const float* const a = upload({1, 2, 0, 3, 4});
  float* const c = unwritten(5);
  cublasSgemm(handle, kN, kN, 2, 2, 2, &kOne, a, 3, a, 3, &kZero, c, 3);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(download(c + 3, 2), ElementsAre(15, 22));
  EXPECT_EQ(messages(), "");
}

TEST_F(Cublas, RefusesTheHostsOrdinaryMemory) {
  std::vector<float> x(4);
  cublasSscal(handle, 4, &kOne, x.data(), 1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_THAT(messages(), HasSubstr("write of x"));
}

TEST_F(Cublas, ChecksEachMemberOfABatchAndEachAlignment) {
  const float* const a = upload({1, 2, 3});
  cublasSgemmStridedBatched(handle, kN, kN, 1, 1, 1, &kOne, a, 1, 1, a, 1, 0, &kZero, unwritten(4), 1, 1, 4);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  cudaDeviceReset();
  cublasSscal(handle, 1, &kOne, reinterpret_cast<float*>(reinterpret_cast<char*>(upload({1, 2})) + 2), 1);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaErrorMisalignedAddress);
  EXPECT_THAT(messages(), testing::AllOf(HasSubstr("read of A"), HasSubstr("is not aligned to 4")));
}

TEST_F(Cublas, ReportsAnUnwrittenOperandOnce) {
  const float* const a = upload({1, 2, 3, 4});
  for (int i = 0; i < 3; ++i) cublasSgemm(handle, kN, kN, 2, 2, 2, &kOne, a, 2, a, 2, &kOne, unwritten(4), 2);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const std::string text = messages();
  EXPECT_THAT(text, HasSubstr("uninitialized value: cublasSgemm_v2, for C, reads offset 0 of"));
  EXPECT_EQ(text.find("uninitialized"), text.rfind("uninitialized"));
}

TEST_F(Cublas, ReadsAndWritesOnlyTheStoredTriangle) {
  const float* const a = upload({1, 2});
  float* const c = unwritten(4);
  float* const y = unwritten(2);
  cublasSsyrk(handle, CUBLAS_FILL_MODE_LOWER, kN, 2, 1, &kOne, a, 2, &kZero, c, 2);
  cublasSsymv(handle, CUBLAS_FILL_MODE_LOWER, 2, &kOne, c, 2, a, 1, &kZero, y, 1);
  EXPECT_THAT(download(y, 2), ElementsAre(5, 10));
  cublasSgemv(handle, kN, 2, 2, &kOne, c, 2, a, 1, &kZero, y, 1);
  const std::string text = messages();
  EXPECT_THAT(text, HasSubstr("uninitialized value: cublasSgemv_v2, for A, reads offset 8 of"));
  EXPECT_THAT(text, testing::Not(HasSubstr("cublasSsymv_v2, for")));
}

TEST_F(Cublas, WaitsItsTurnInTheStream) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cublasSetStream(handle, stream);
  float* const x = upload({1});
  std::atomic<bool> is_open = false;
  const auto wait = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->wait(false); };
  cudaLaunchHostFunc(stream, wait, &is_open);
  float factor = 3;
  cublasSscal(handle, 1, &factor, x, 1);
  factor = 5;
  EXPECT_THAT(download(x, 1), ElementsAre(1));
  is_open = true;
  is_open.notify_all();
  cudaStreamSynchronize(stream);
  EXPECT_THAT(download(x, 1), ElementsAre(3));
}

TEST_F(Cublas, GivesTheSameBitsOnAnyNumberOfCores) {
  constexpr int kRows = 2100, kColumns = 600, kDepth = 40;
  std::mt19937 generator(1);
  std::vector<float> values(size_t{kRows} * kDepth);
  for (float& each : values) each = std::uniform_real_distribution<float>(-1, 1)(generator);
  std::vector<std::vector<float>> results;
  for (const char* cores : {"1", "3"}) {
    setenv("PTXRUN_CORES", cores, 1);
    cudaDeviceReset();
    const float* const a = upload(values);
    float* const c = unwritten(size_t{kRows} * kColumns);
    cublasSgemm(handle, kN, kN, kRows, kColumns, kDepth, &kOne, a, kRows, a, kDepth, &kZero, c, kRows);
    results.push_back(download(c, size_t{kRows} * kColumns));
  }
  EXPECT_NE(results[0].back(), 0);
  EXPECT_TRUE(results[0] == results[1]);
}

TEST_F(Cublas, StartsAContextAfterAReset) {
  cudaDeviceReset();
  float sum = 1;
  EXPECT_EQ(cublasSasum(handle, 0, nullptr, 1, &sum), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(sum, 0);
}

TEST_F(Cublas, NamesACallThatIsNotImplemented) {
  auto* const legacy = reinterpret_cast<cublasStatus_t (*)()>(dlsym(RTLD_DEFAULT, "cublasInit"));
  ASSERT_NE(legacy, nullptr);
  EXPECT_EQ(legacy(), CUBLAS_STATUS_NOT_SUPPORTED);
  EXPECT_THAT(messages(), HasSubstr("cublasInit is not implemented"));
}

TEST_F(Cublas, HasALibraryForCuda12) {
  Dl_info ours{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "cublasCreate_v2"), &ours), 0);
  std::string path = ours.dli_fname;
  path.back() = '2';
  void* const library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  auto* const property =
      reinterpret_cast<decltype(&cublasGetProperty)>(dlvsym(library, "cublasLtGetProperty", "libcublasLt.so.12"));
  ASSERT_NE(property, nullptr);
  int major = 0;
  property(MAJOR_VERSION, &major);
  EXPECT_EQ(major, 12);
}

}  // namespace
