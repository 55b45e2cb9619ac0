// Describing textures and surfaces, their faults, and libcuda's calls for them. Their values are in corpus/.
#include <cuda.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "gpu/driver.h"
#include "support/errors.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Textures, BadDescriptionsAreExplained) {
  const std::vector<std::pair<std::string_view, std::string_view>> descriptions = {
      {"texture(f64[4])", "texels are f16, f32, or integers"},
      {"texture(f32[6], channels=3)", "1, 2 or 4 channels"},
      {"texture(f32[6], size=2x2)", "has 4 values, but buffer 'arg0' has 6"},
      {"texture(f32[0])", "has 1 values"},
      {"texture(f32[4], size=4x0)", "'size' cannot be 0"},
      {"texture(f32[4], size=1x1x1x4)", "at most 3 numbers"},
      {"texture(u8[4], size=131073)", "at most 131072"},
      {"texture(f32[4], size=2x2, levels=3)", "at most 2 levels"},
      {"texture(f32[5], size=2x2, levels=2, coordinates=texels)", "always normalized"},
      {"texture(f32[12], size=2x1, cube=faces)", "squares"},
      {"texture(f32[6], size=1x1, cube=seamless, bind=t)", "cannot bind a seamless cube"},
      {"texture(f32[2], size=1x1x1, layers=2)", "cannot have layers"},
      {"texture(f32[4], size=2x2, memory=linear)", "one axis"},
      {"texture(f32[4], size=2x2, memory=pitched)", "multiple of 32 bytes"},
      {"texture(f32[4], pitch=32)", "needs memory=pitched"},
      {"texture(u32[4], values=normalized)", "only 8-bit and 16-bit"},
      {"texture(s8[4], values=srgb)", "only u8"},
      {"texture(f32[4], address=repeat)", "wrap, clamp, mirror or border"},
      {"texture(f32[4], border=1/2/3/4/5)", "at most 4 values"},
      {"texture(f32[4], bias=nan)", "must be a number"},
      {"surface(f32[4], filter=linear)", "unknown key 'filter'"},
      {"{surface(s=f32[4]), surface(s)}", "already belongs to a surface"},
      {"{texture(f32[4], bind=t)}", "cannot have bind="},
  };
  for (const auto& [description, explanation] : descriptions) {
    Launch launch;
    const auto add = [&launch, text = description] { add_argument(launch, text, {}); };
    EXPECT_THAT(add, ThrowsMessage<BadInput>(HasSubstr(explanation))) << description;
  }
}

TEST(Textures, ABindingNeedsItsVariable) {
  Launch launch = launch_of(kernel_with(""));
  add_argument(launch, "texture(f32[4], bind=absent)", {});
  EXPECT_THAT([&] { verify(launch); }, ThrowsMessage<BadInput>(HasSubstr("no .texref or .surfref 'absent'")));
  EXPECT_THAT([&] { add_argument(launch, "other=texture(f32[4], bind=absent)", {}); },
              ThrowsMessage<BadInput>(HasSubstr("bound twice")));
}

TEST(Textures, FaultsNameTheirCause) {
  using enum FaultKind;
  constexpr std::string_view kSurface = "surface(u32[4], size=2x2)";
  constexpr std::string_view kFetch = "tex.1d.v4.u32.s32 {r0, r1, r2, r3}, [out, {t}];";
  const std::vector<std::tuple<FaultKind, std::string_view, std::string_view, std::string_view>> kernels = {
      {kIllegalInstruction, "not the handle of a texture", kFetch, "u32[64]"},
      {kIllegalInstruction, "not the handle of a texture", kFetch, "u64:0"},
      {kIllegalInstruction, "not the handle of a texture", kFetch, kSurface},
      {kIllegalInstruction, "not the handle of a surface", "suq.width.b32 r0, [out];", "texture(u32[4])"},
      {kIllegalInstruction, "nothing is bound to 'named'", "txq.width.b32 r0, [named];", kSurface},
      {kOutOfBounds, "outside a surface", "suld.b.2d.b32.trap r0, [out, {8, t}];", kSurface},
      {kMisaligned, "byte 2", "suld.b.2d.b32.zero r0, [out, {2, t}];", kSurface},
      {kUnimplemented, "another number of axes", "suld.b.1d.b32.zero r0, [out, {t}];", kSurface},
      {kUnimplemented, "query", "suq.array_size.b32 r0, [out];", kSurface},
      {kUnimplemented, "multisample", "tex.2dms.v4.u32.s32 {r0, r1, r2, r3}, [out, {t, t, t, t}];", "texture(u32[4])"},
      {kUnimplemented, "anisotropic", "tex.grad.1d.v4.f32.f32 {r0, r1, r2, r3}, [out, {t}], {t}, {t};",
       "texture(f32[4], anisotropy=2)"},
      {kUnimplemented, "opposite face",
       "mov.f32 r0, 1.0; mov.f32 r1, -2.0;"
       "tex.grad.cube.v4.f32.f32 {r0, r1, r2, r3}, [out, {r0, t, t, t}], {r1, t, t, t}, {t, t, t, t};",
       "texture(f32[30], size=2x2, cube=faces, levels=2)"},
  };
  for (const auto& [kind, cause, body, argument] : kernels) {
    const Outcome outcome = Interpreter().run(launch_of(kernel_with(body, ".global .texref named;"), 1, 1, argument));
    ASSERT_TRUE(outcome.fault) << body;
    EXPECT_EQ(outcome.fault->kind, kind) << body;
    EXPECT_THAT(outcome.message, HasSubstr(cause));
  }
}

TEST(Textures, ARecordingKnowsItsSamplerAndBindings) {
  const Scratch scratch;
  const auto replay_after = [&](std::string_view name, std::string_view edit) {
    return scratch.run(fmt::format(
        "cp \"$SOURCE\"/corpus/textures/* . && sed -i '{1}' {0}.toml && ptxrun replay {0}.toml", name, edit));
  };
  EXPECT_EQ(replay_after("srgb_mirrored", "").status, 0);
  for (const Finished& refused : {replay_after("srgb_mirrored", "s/address=mirror/address=wrap/"),
                                  replay_after("references", "s/size=3x2/size=2x3/")}) {
    EXPECT_NE(refused.status, 0);
    EXPECT_THAT(refused.out + refused.err, HasSubstr("changed"));
  }
}

TEST(Textures, GiveTheGpusBitsThroughLibcuda) {
  const std::map<std::string, std::string> digests = stored_digests("texture");
  Driver driver({.library = PTXRUN_DROPIN});
  for (const RecordedCase& each : recorded_cases("texture")) {
    const Outcome outcome = driver.run(each.launch(0));
    ASSERT_EQ(digest_of(each.answer(outcome)), digests.at(each.name)) << each.name << '\n' << outcome.message;
  }
  cuDevicePrimaryCtxRelease(0);
}

class Arrays : public ::testing::Test {
 protected:
  void SetUp() override {
    CUcontext context = nullptr;
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
  }
  void TearDown() override { cuDevicePrimaryCtxRelease(0); }

  static CUarray array_of(size_t width, size_t height) {
    const CUDA_ARRAY_DESCRIPTOR shape{width, height, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    CUarray array = nullptr;
    EXPECT_EQ(cuArrayCreate(&array, &shape), CUDA_SUCCESS);
    return array;
  }
};

TEST_F(Arrays, CopyRectanglesAndRows) {
  CUdeviceptr pitched = 0;
  size_t pitch = 0;
  ASSERT_EQ(cuMemAllocPitch(&pitched, &pitch, 3, 2, 4), CUDA_SUCCESS);
  ASSERT_EQ(cuMemcpyHtoD(pitched, "abc", 3), CUDA_SUCCESS);
  ASSERT_EQ(cuMemcpyHtoD(pitched + pitch, "def", 3), CUDA_SUCCESS);

  CUDA_MEMCPY2D in{};
  in.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  in.srcDevice = pitched;
  in.srcPitch = pitch;
  in.srcXInBytes = in.dstY = 1;
  in.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  in.dstArray = array_of(2, 3);
  in.WidthInBytes = in.Height = 2;
  EXPECT_EQ(cuMemcpy2D(&in), CUDA_SUCCESS);

  std::array<char, 4> host{};
  CUDA_MEMCPY2D out{};
  out.srcMemoryType = CU_MEMORYTYPE_ARRAY;
  out.srcArray = in.dstArray;
  out.srcY = 1;
  out.dstMemoryType = CU_MEMORYTYPE_HOST;
  out.dstHost = host.data();
  out.dstPitch = out.WidthInBytes = out.Height = 2;
  EXPECT_EQ(cuMemcpy2D(&out), CUDA_SUCCESS);
  EXPECT_THAT(host, ElementsAre('b', 'c', 'e', 'f'));
  out.srcY = 2;
  EXPECT_EQ(cuMemcpy2D(&out), CUDA_ERROR_INVALID_VALUE);

  CUarray row = array_of(4, 0);
  EXPECT_EQ(cuMemcpyHtoA(row, 0, "wxyz", 4), CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyDtoA(row, 1, pitched, 2), CUDA_SUCCESS);
  EXPECT_EQ(cuMemcpyAtoH(host.data(), row, 0, 4), CUDA_SUCCESS);
  EXPECT_THAT(host, ElementsAre('w', 'a', 'b', 'z'));
  EXPECT_EQ(cuMemcpyHtoA(row, 1, "wxyz", 4), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuArrayDestroy(row), CUDA_SUCCESS);
  EXPECT_NE(cuMemcpyAtoH(host.data(), row, 0, 4), CUDA_SUCCESS);
}

TEST_F(Arrays, RefuseHandlesOfAnotherKindAndMisalignedMemory) {
  CUDA_RESOURCE_DESC resource{};
  resource.resType = CU_RESOURCE_TYPE_ARRAY;
  resource.res.array.hArray = array_of(2, 2);
  CUDA_TEXTURE_DESC sampler{};
  CUtexObject handle = 0;
  ASSERT_EQ(cuTexObjectCreate(&handle, &resource, &sampler, nullptr), CUDA_SUCCESS);
  EXPECT_EQ(cuSurfObjectDestroy(handle), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuTexObjectDestroy(handle), CUDA_SUCCESS);
  EXPECT_EQ(cuTexObjectDestroy(handle), CUDA_ERROR_INVALID_VALUE);

  CUdeviceptr memory = 0;
  ASSERT_EQ(cuMemAlloc(&memory, 1024), CUDA_SUCCESS);
  resource.resType = CU_RESOURCE_TYPE_LINEAR;
  resource.res.linear = {memory + 256, CU_AD_FORMAT_FLOAT, 1, 16};
  EXPECT_EQ(cuTexObjectCreate(&handle, &resource, &sampler, nullptr), CUDA_ERROR_INVALID_VALUE);
}

}  // namespace
}  // namespace ptxrun::testing
