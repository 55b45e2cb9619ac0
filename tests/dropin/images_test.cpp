// Object files, fatbins and cubins. The damaged ones come from those that nvcc made of programs/packaging.cu.
#include <cuda.h>
#include <gmock/gmock.h>

#include <random>

#include "support/elf.h"
#include "support/files.h"
#include "tests/common/fatbins.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

class DamagedImage : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::filesystem::path file = PTXRUN_BIN_DIR "/../tests/dropin/programs/" + GetParam() + ".o";
    if (!std::filesystem::exists(file)) GTEST_SKIP() << "there was no nvcc to build it";
    const std::string object = read_file(file);
    image_ = object;
    for (const elf::Section& section : elf::sections_of(object)) {
      if (section.name == ".nv_fatbin") image_ = section.data;
    }
    CUcontext context = nullptr;
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
    ASSERT_EQ(add_to_a_link(image_), CUDA_SUCCESS);
  }
  void TearDown() override { cuDevicePrimaryCtxRelease(0); }

  /// Unlike loading a module, this call is told the image's size.
  CUresult add_to_a_link(std::string image) {
    log_.assign(200, '\0');
    CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void* values[] = {log_.data(), std::bit_cast<void*>(log_.size())};
    CUlinkState link = nullptr;
    EXPECT_EQ(cuLinkCreate(2, keys, values, &link), CUDA_SUCCESS);
    const CUresult result =
        cuLinkAddData(link, CU_JIT_INPUT_FATBINARY, image.data(), image.size(), "image", 0, nullptr, nullptr);
    cuLinkDestroy(link);
    return result;
  }

  std::string image_;
  std::string log_;
};
INSTANTIATE_TEST_SUITE_P(Builds, DamagedImage,
                         ::testing::Values("zstd", "lz4", "uncompressed", "cubin_with_lines", "separate"));

TEST_P(DamagedImage, IsRefusedIfItIsCutShort) {
  for (size_t size = 8; size < image_.size() - 8; size += 1 + size / 8) {
    EXPECT_EQ(add_to_a_link(image_.substr(0, size)), CUDA_ERROR_INVALID_IMAGE) << size;
    EXPECT_TRUE(log_.starts_with("cannot read image: ")) << log_;
  }
}

TEST_P(DamagedImage, IsReadOrRefusedWithAReasonIfAByteChanges) {
  constexpr size_t kHeaderBytes = 160;
  std::mt19937 random(1);
  for (size_t i = 0; i < 2 * kHeaderBytes; ++i) {
    std::string changed = image_;
    const size_t at = i < kHeaderBytes ? i : random() % changed.size();
    changed[at] = static_cast<char>(changed[at] ^ (1 + random() % 255));
    const CUresult result = add_to_a_link(changed);
    if (result == CUDA_SUCCESS) continue;
    EXPECT_TRUE(result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_INVALID_PTX) << at << ": " << result;
    EXPECT_NE(log_.front(), '\0') << at;
  }
}

/// What loading the image writes to standard error.
std::string said_of(const std::string& image, CUresult expected) {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxCreate(&context, nullptr, 0, 0), CUDA_SUCCESS);
  ::testing::internal::CaptureStderr();
  const CUresult result = cuModuleLoadData(&module, image.data());
  const std::string said = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(result, expected) << said;
  cuCtxDestroy(context);
  return said;
}

TEST(Fatbins, SayOnceThatTheirPtxIsOlderThanTheCodeThatAGpuWouldRun) {
  const std::string old_ptx = ".version 8.0 .target sm_72 .address_size 64 .entry k() { ret; }";
  const std::string stale = fatbin_of({{kPtxEntry, 72, old_ptx}, {kCubinEntry, 90, bare_cubin()}});
  EXPECT_THAT(said_of(stale, CUDA_SUCCESS),
              ::testing::ContainsRegex("machine code for sm_90.*PTX is for sm_72, which is older"));
  EXPECT_EQ(said_of(stale, CUDA_SUCCESS), "");
  // A Hopper GPU would compile the PTX of the first, and has the same code in the second.
  EXPECT_EQ(
      said_of(fatbin_of({{kPtxEntry, 72, old_ptx}, {kCubinEntry, 80, bare_cubin()}, {kCubinEntry, 100, bare_cubin()}}),
              CUDA_SUCCESS),
      "");
  EXPECT_EQ(said_of(fatbin_of({{kPtxEntry, 90, kernel_with("")}, {kCubinEntry, 90, bare_cubin()}}), CUDA_SUCCESS), "");
}

TEST(Fatbins, OfNvidiasDeviceRuntimeAreLeftOutOfALink) {
  const std::string head = ".version 8.0 .target sm_90 .address_size 64 ";
  const auto linked_with = [&](const std::string& callee) {
    const std::string program = fatbin_of({{kPtxEntry, 90, head + R"(
        .extern .func (.param .b32 error) __cudaCDP2GetLastError();
        .visible .entry k() { .param .b32 error; call (error), __cudaCDP2GetLastError; ret; })"}});
    const std::string library =
        fatbin_of({{kPtxEntry, 90,
                    head + ".extern .func " + callee + "(); " +
                        ".visible .func (.param .b32 error) __cudaCDP2GetLastError() { call " + callee + "; ret; }"}});
    // The wrapper that nvcc makes for linked code.
    const void* const parts[] = {program.data(), library.data(), nullptr};
    const struct {
      uint32_t magic, version;
      const void *fatbin, *parts;
    } wrapper = {0x466243B1, 2, program.data(), static_cast<const void*>(parts)};
    CUmodule module = nullptr;
    return cuModuleLoadData(&module, &wrapper);
  };
  CUcontext context = nullptr;
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxCreate(&context, nullptr, 0, 0), CUDA_SUCCESS);
  EXPECT_EQ(linked_with("__cuda_syscall_cnpv2GetLastError"), CUDA_SUCCESS);
  EXPECT_NE(linked_with("another_function"), CUDA_SUCCESS);
  cuCtxDestroy(context);
}

TEST(Fatbins, WithNoPtxDoNotAdviseTheArchitectureThatTheyHave) {
  for (const std::string& image : {fatbin_of({{kCubinEntry, 90, bare_cubin()}}), bare_cubin()})
    EXPECT_THAT(said_of(image, CUDA_ERROR_NO_BINARY_FOR_GPU), ::testing::Not(::testing::HasSubstr("-arch=sm_90")));
}

}  // namespace
}  // namespace ptxrun::testing
