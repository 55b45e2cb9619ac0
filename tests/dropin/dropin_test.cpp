// libcuda.so.1, linked as a client would link it.
#include <cuda.h>
#include <gmock/gmock.h>

#include <array>
#include <cfenv>
#include <cstdlib>

#include "gpu/driver.h"
#include "gpu/recording.h"
#include "interp/launch/case.h"
#include "support/text.h"
#include "tests/common/kernels.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

class Dropin : public ::testing::Test {
 protected:
  void SetUp() override {
    CUcontext context = nullptr;
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
    ASSERT_EQ(cuMemAlloc(&out_, 4), CUDA_SUCCESS);
  }
  void TearDown() override { cuDevicePrimaryCtxRelease(0); }

  CUresult launch(const std::string& text, unsigned shared_bytes = 0) {
    CUfunction function = nullptr;
    EXPECT_EQ(cuModuleLoadData(&module_, text.c_str()), CUDA_SUCCESS);
    EXPECT_EQ(cuModuleGetFunction(&function, module_, "k"), CUDA_SUCCESS);
    void* argument = &out_;
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, shared_bytes, nullptr, &argument, nullptr);
  }

  static uint32_t word_at(CUdeviceptr address) {
    uint32_t word = 0;
    EXPECT_EQ(cuMemcpyDtoH(&word, address, sizeof word), CUDA_SUCCESS);
    return word;
  }

  CUdeviceptr out_ = 0;
  CUmodule module_ = nullptr;
};

TEST_F(Dropin, IgnoresAndKeepsTheHostsRoundingMode) {
  std::fesetround(FE_UPWARD);
  EXPECT_EQ(launch(kernel_with("mov.f32 r0, 1.0; add.f32 r0, r0, 1e-20; st.global.f32 [out], r0;")), CUDA_SUCCESS);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(word_at(out_), 0x3F80'0000);
}

// The corpus holds what a GPU made of the same calls.
TEST(DropinAsDriver, TakesClustersCooperativeLaunchesAndTensorMaps) {
  Driver dropin({.library = PTXRUN_DROPIN});
  for (const char* name : {"geometry_of_sixteen", "grid_barrier"}) {
    const auto file = std::filesystem::path(PTXRUN_SOURCE_DIR "/corpus/clusters") / (name + std::string(".toml"));
    Launch launch = prepare(read_case(file));
    verify(launch);
    EXPECT_EQ(dropin.run(launch).buffers, Recording(recording_of(file)).run(launch).buffers) << name;
  }
  const auto digests = stored_digests("tensor_copy");
  for (const RecordedCase& each : tensor_copy_cases()) {
    if (!contains(each.name, ".4d.") || digests.at(each.name) == "fault") continue;
    EXPECT_EQ(digest_of(each.answer(dropin.run(each.launch(0)))), digests.at(each.name)) << each.name;
  }
}

TEST_F(Dropin, ModelsTheChosenCompilerAndTellsOfADepartureOnce) {
  const std::string text = kernel_with("vadd.u32.u32.u32 r0.h1, 0x10002, 0x10002, 0; st.global.u32 [out], r0;");
  setenv("PTXRUN_COMPILER", "13.0", 1);
  ::testing::internal::CaptureStderr();
  for (int i = 0; i < 2; ++i) EXPECT_EQ(launch(text), CUDA_SUCCESS);
  const std::string said = ::testing::internal::GetCapturedStderr();
  unsetenv("PTXRUN_COMPILER");
  EXPECT_EQ(word_at(out_), 0x2'0000);
  EXPECT_TRUE(contains(said, ":7: compiler 13.0 contradicts the manual")) << said;
  EXPECT_EQ(std::ranges::count(said, '\n'), 1);
  ASSERT_EQ(launch(text), CUDA_SUCCESS);
  EXPECT_EQ(word_at(out_), 0x4'0000);
}

TEST_F(Dropin, FindsModuleVariables) {
  ASSERT_EQ(launch(kernel_with("red.global.add.u32 [counter], 2;", ".global .u32 counter = 40;")), CUDA_SUCCESS);
  CUdeviceptr address = 0;
  ASSERT_EQ(cuModuleGetGlobal(&address, nullptr, module_, "counter"), CUDA_SUCCESS);
  EXPECT_EQ(word_at(address), 42);
  EXPECT_EQ(cuModuleGetGlobal(&address, nullptr, module_, "other"), CUDA_ERROR_NOT_FOUND);
}

TEST_F(Dropin, KeepsAFaultUntilReset) {
  EXPECT_EQ(launch(kernel_with("st.global.u32 [out+4], 1;")), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(cuMemAlloc(&out_, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_EQ(cuDevicePrimaryCtxReset(0), CUDA_SUCCESS);
  EXPECT_EQ(cuMemAlloc(&out_, 4), CUDA_SUCCESS);
}

TEST_F(Dropin, NamesACallThatIsNotImplemented) {
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(cuDestroyExternalMemory(nullptr), CUDA_ERROR_NOT_SUPPORTED);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "ptxrun: cuDestroyExternalMemory is not implemented\n");
}

TEST_F(Dropin, LogsWhatItExplains) {
  std::string heard;
  const auto listen = [](void* text, CUlogLevel, char* message, size_t size) {
    static_cast<std::string*>(text)->append(message, size);
  };
  CUlogsCallbackHandle listener = nullptr;
  CUlogIterator place = 0;
  ASSERT_EQ(cuLogsRegisterCallback(listen, &heard, &listener), CUDA_SUCCESS);
  ASSERT_EQ(cuLogsCurrent(&place, 0), CUDA_SUCCESS);
  cuDestroyExternalMemory(nullptr);
  ASSERT_EQ(cuLogsUnregisterCallback(listener), CUDA_SUCCESS);
  cuDestroyExternalSemaphore(nullptr);
  EXPECT_EQ(heard, "cuDestroyExternalMemory is not implemented");

  const auto dump = [](CUlogIterator& from, size_t size) {
    std::string text(size, '?');
    cuLogsDumpToMemory(&from, text.data(), &size, 0);
    return text.substr(0, size);
  };
  const std::string newest = "cuDestroyExternalSemaphore is not implemented\n";
  CUlogIterator again = place;
  EXPECT_EQ(dump(place, 200), heard + "\n" + newest);
  EXPECT_EQ(dump(place, 200), "");
  EXPECT_EQ(dump(again, 85), "(earlier messages are left out)\n" + newest);
}

TEST_F(Dropin, RefusesATimeoutThatIsNotAFiniteNumber) {
  for (const char* timeout : {"inf", "nan", "0", ""}) {
    setenv("PTXRUN_TIMEOUT", timeout, 1);
    EXPECT_EQ(cuModuleLoadData(&module_, kernel_with("").c_str()), CUDA_ERROR_INVALID_VALUE) << timeout;
  }
  unsetenv("PTXRUN_TIMEOUT");
}

TEST_F(Dropin, RefusesBadRequests) {
  std::array<char, 200> log{};
  std::array keys = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), std::bit_cast<void*>(log.size())};
  EXPECT_EQ(cuModuleLoadDataEx(&module_, kernel_with("bogus;").c_str(), 2, keys.data(), values.data()),
            CUDA_ERROR_INVALID_PTX);
  EXPECT_THAT(log.data(), ::testing::HasSubstr("unknown instruction 'bogus'"));
  EXPECT_EQ(cuMemcpyHtoD(out_, log.data(), 5), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(out_ + 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemAlloc(&out_, size_t{1} << 50), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(launch(kernel_with(""), 48 * 1024 + 1), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace
}  // namespace ptxrun::testing
