// corpus/floats/contraction*.toml hold the GPU's answers to the rule itself.
#include <gmock/gmock.h>

#include "gpu/comparison.h"
#include "gpu/recording.h"
#include "interp/launch/case.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

// (1 + 2^-12)^2 - 1 is 2^-11 + 2^-24, and rounding the square first loses the second term.
constexpr uint32_t kFused = 0x3A00'0400;
constexpr uint32_t kUnfused = 0x3A00'0000;
constexpr std::string_view kSquareLessOne =
    "ld.global.b32 r0, [out]; mul.f32 r1, r0, r0; sub.f32 r2, r1, 1.0; st.global.b32 [out], r2;";

uint32_t result_of(std::string text, bool contract = true) {
  const Launch launch = launch_of(std::move(text), 1, 1, "out=u32[1]:0x3F800800");
  return words_of(Interpreter({.lowering = {.profile = isa::default_profile().with_contraction(contract)}})
                      .run(launch)
                      .buffers.at(0))
      .at(0);
}

TEST(Contraction, CanBeTurnedOff) {
  EXPECT_EQ(result_of(kernel_with(kSquareLessOne)), kFused);
  EXPECT_EQ(result_of(kernel_with(kSquareLessOne), false), kUnfused);
}

TEST(Contraction, TakesNoOtherWordForTheDebugOption) {
  const std::string text = kernel_with(kSquareLessOne, ".global .b32 debug;");
  EXPECT_EQ(result_of("// .target sm_90, debug\n/* debug */" + text), kFused);
}

// A GPU gave this with every release from 12.0 to 13.5.
TEST(Contraction, LeavesTheReciprocalOfAReciprocalUnflushed) {
  EXPECT_EQ(result_of(kernel_with("add.u32 r0, t, 1; rcp.approx.ftz.f32 r1, r0; rcp.approx.ftz.f32 r2, r1;"
                                  "st.global.b32 [out], r2;")),
            1);
}

TEST(Contraction, DecidesTheRecordedCases) {
  for (const std::string name : {"uses", "copies", "runs", "divisions", "calls", "in_f64", "in_f16", "in_bf16x2"}) {
    const std::filesystem::path file = PTXRUN_SOURCE_DIR "/corpus/floats/contraction_" + name + ".toml";
    const Launch launch = prepare(read_case(file));
    const Outcome unfused =
        Interpreter({.lowering = {.profile = isa::default_profile().with_contraction(false)}}).run(launch);
    EXPECT_FALSE(compare(launch, unfused, Recording(recording_of(file)).run(launch)).buffers.empty()) << name;
  }
}

TEST(Contraction, LeavesFaultsAtTheirSourceLines) {
  const Launch launch = launch_of(kernel_with(std::string(kSquareLessOne) + "\nst.global.b32 [out+2], r2;"));
  EXPECT_THAT(Interpreter().run(launch).message, ::testing::HasSubstr("k.ptx:8: st.global.b32 [out+2], r2;"));
}

}  // namespace
}  // namespace ptxrun::testing
