// What must neither hang nor crash a program that uses libcuda.so.1.
#include <cuda.h>
#include <elf.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

class DropinSurvival : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxCreate(&context_, nullptr, 0, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    ASSERT_EQ(cuMemAllocHost(reinterpret_cast<void**>(&flag_), sizeof *flag_), CUDA_SUCCESS);
  }
  void TearDown() override { cuCtxDestroy(context_); }

  static CUresult load(std::string_view image) {
    CUmodule module = nullptr;
    return cuModuleLoadData(&module, image.data());
  }

  static void launch(std::string_view body) {
    CUmodule module = nullptr;
    CUfunction kernel = nullptr;
    ASSERT_EQ(cuModuleLoadData(&module, (std::string(kHeader) + ".entry k() {" + std::string(body) + "}").c_str()),
              CUDA_SUCCESS);
    ASSERT_EQ(cuModuleGetFunction(&kernel, module, "k"), CUDA_SUCCESS);
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  }

  void wait_for_flag() {
    ASSERT_EQ(cuStreamWaitValue32(stream_, std::bit_cast<CUdeviceptr>(flag_), 1, 0), CUDA_SUCCESS);
  }

  template <class... Fields>
  static std::string packed(const Fields&... fields) {
    return (std::string(as_text(bytes_holding(fields))) + ...);
  }

  /// With one entry of PTX for sm_90.
  static std::string fatbin(const std::string& payload, uint64_t size, uint64_t flags = 0, uint64_t unpacked = 0) {
    return packed(0xBA55ED50U, 0x100001U, 64 + size) +
           packed(0x1010001U, 64U, size, static_cast<uint32_t>(size), 0U, 0U, 90U, 0UL, flags, 0UL, unpacked) + payload;
  }

  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  uint32_t* flag_ = nullptr;
};

TEST_F(DropinSurvival, ImagesInMemoryThatLie) {
  const std::string text = kernel_with("") + '\0';
  EXPECT_EQ(load(fatbin(text, text.size())), CUDA_SUCCESS);
  EXPECT_EQ(load(fatbin(text, 1UL << 46)), CUDA_ERROR_INVALID_IMAGE);
  for (const uint64_t compression : {0x2000, 0x8000}) {
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(load(fatbin("12345678", 8, compression, 1 << 30)), CUDA_ERROR_INVALID_IMAGE);
    EXPECT_TRUE(contains(::testing::internal::GetCapturedStderr(), "cannot hold the 1073741824 bytes"));
  }

  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG "\2", SELFMAG + 1);
  header.e_shnum = 4;
  header.e_shstrndx = 1;
  header.e_shoff = 1UL << 46;
  EXPECT_EQ(load(packed(header)), CUDA_ERROR_INVALID_IMAGE);

  const std::string name(".nv_debug_ptx_txt", 18);
  header.e_shoff = sizeof header;
  const uint64_t start = sizeof header + 4 * sizeof(Elf64_Shdr);
  const Elf64_Shdr names{1, SHT_STRTAB, 0, 0, start, name.size(), 0, 0, 0, 0};
  const Elf64_Shdr code{0, SHT_PROGBITS, 0, 0, start + name.size(), text.size(), 0, 0, 0, 0};
  EXPECT_EQ(load(packed(header, Elf64_Shdr{}, names, code, Elf64_Shdr{}) + name + text), CUDA_SUCCESS);
  EXPECT_EQ(load(packed(header, Elf64_Shdr{}, names, code, code) + name + text), CUDA_ERROR_INVALID_IMAGE);
}

TEST_F(DropinSurvival, AFatbinsVersionMayStandAnywhereOnAnyLine) {
  for (const char* start : {"\n.version 8.0 ", ".version 99.0 "}) {
    const std::string text = std::string(start) + ".target sm_90 .address_size 64\n.entry k() { ret; }";
    EXPECT_EQ(load(fatbin(text, text.size())), CUDA_SUCCESS) << start;
  }
}

TEST_F(DropinSurvival, AFaultEndsAWaitForAValue) {
  wait_for_flag();
  ASSERT_NO_FATAL_FAILURE(launch(".reg .b64 a; mov.u64 a, 8; st.global.u32 [a], 1;"));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(DropinSurvival, AQueuedGraphDoesNotWaitForLaterGates) {
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUevent event = nullptr;
  ASSERT_EQ(cuGraphCreate(&graph, 0), CUDA_SUCCESS);
  for (int root = 0; root < 2; ++root) ASSERT_EQ(cuGraphAddEmptyNode(&node, graph, nullptr, 0), CUDA_SUCCESS);
  ASSERT_EQ(cuGraphInstantiate(&executable, graph, 0), CUDA_SUCCESS);
  ASSERT_EQ(cuEventCreate(&event, 0), CUDA_SUCCESS);
  wait_for_flag();
  ASSERT_EQ(cuGraphLaunch(executable, stream_), CUDA_SUCCESS);
  ASSERT_EQ(cuEventRecord(event, stream_), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxWaitEvent(context_, event), CUDA_SUCCESS);
  std::atomic_ref(*flag_).store(1);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

TEST_F(DropinSurvival, AHostFunctionMayEndItsThreadButNotWaitForItself) {
  ASSERT_EQ(cuLaunchHostFunc(stream_, pthread_exit, nullptr), CUDA_SUCCESS);
  std::pair call(stream_, CUDA_SUCCESS);
  const auto wait = [](void* data) {
    auto& [stream, result] = *static_cast<decltype(call)*>(data);
    result = cuStreamSynchronize(stream);
  };
  ASSERT_EQ(cuLaunchHostFunc(stream_, wait, &call), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
  EXPECT_EQ(call.second, CUDA_ERROR_NOT_PERMITTED);
}

TEST_F(DropinSurvival, AnExitHandlerMayLoadNewCode) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto launch_before_and_after_exit = [] {
    // Registered before the interpreter makes its tables, so it would run after their destructors.
    std::atexit([] {
      launch(".reg .b32 r; popc.b32 r, 7; trap;");
      _exit(cuCtxSynchronize() == CUDA_ERROR_LAUNCH_FAILED ? 7 : 1);
    });
    launch("ret;");
    std::exit(0);
  };
  EXPECT_EXIT(launch_before_and_after_exit(), ::testing::ExitedWithCode(7), "trap");
}

TEST_F(DropinSurvival, ExitDoesNotWaitForAKernel) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_while_running = [] {
    std::thread([] {
      sleep(1);
      std::exit(7);
    }).detach();
    launch(".reg .b64 turns; again: add.u64 turns, turns, 1; bra again;");
  };
  EXPECT_EXIT(exit_while_running(), ::testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace ptxrun::testing
