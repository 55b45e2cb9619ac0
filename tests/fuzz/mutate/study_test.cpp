// The interpreter runs a mutant as it ran the original, so it cannot show that a profile fails on a GPU. These tests
// therefore check what the study believes.
#include "fuzz/mutate/study.h"

#include <gmock/gmock.h>

#include "interp/launch/case.h"
#include "tests/common/kernels.h"

namespace ptxrun::mutate {
namespace {

class Studied {
 public:
  explicit Studied(std::string_view body, std::string_view functions = "")
      : Studied(testing::launch_of(testing::kernel_with(body, functions), 32, 1, "out=u32[64]")) {}
  explicit Studied(Launch launch) {
    verify(launch);
    study_ = study(std::move(launch), {});
  }

  bool may_read(const std::string& name) const { return study_->functions.back().values.contains(name); }
  const std::optional<Range>& range_of(const std::string& name) const {
    return study_->functions.back().values.at(name).range;
  }
  /// That of the first instruction that begins with this text.
  const Place& place_of(std::string_view text) const {
    for (size_t function = 0; function < study_->functions.size(); ++function) {
      const Code& body = study_->source(function).body;
      for (size_t i = 0; i < body.size(); ++i) {
        if (body[i].is_instruction() && to_string(body[i]).starts_with(text))
          return study_->functions[function].places[i];
      }
    }
    throw std::logic_error("there is no such instruction");
  }

 private:
  std::unique_ptr<Study> study_;
};

TEST(Study, KnowsTheValuesAndPathsThatTheInputsDecide) {
  const Studied studied("mad.lo.u32 r0, t, 4, 9; setp.lt.u32 p, r0, 200; @p bra L; add.u32 r0, r0, 1; L: ret;");
  const Range range = studied.range_of("r0").value();
  EXPECT_EQ(range.least, 9);
  EXPECT_EQ(range.most, 133);
  EXPECT_EQ(range.always_set, 1);
  EXPECT_TRUE(studied.place_of("add").is_dead);
  EXPECT_EQ(studied.place_of("@p bra").guard, Place::Guard::kAlwaysTrue);
  EXPECT_TRUE(studied.place_of("setp").has_whole_warps);
}

TEST(Study, DoubtsWhatAGpuMayGiveOtherwise) {
  for (const char* source : {"mov.u32 r0, %clock;", "mov.u32 r0, %smid;", "cvt.u32.u64 r0, out;", "activemask.b32 r0;",
                             "atom.global.or.b32 r0, [out], 0;", "ld.volatile.global.u32 r0, [out];",
                             "ex2.approx.f32 r0, t;", ".shared .b32 s; mov.u32 r0, s;", "mul.rn.f32 r0, t, 0f7FFFFFFF;",
                             ".local .b32 m; mov.u32 r2, %smid; st.local.u32 [m], r2; ld.local.u32 r0, [m];",
                             "mov.u32 r2, %smid; mov.u32 r0, 0; setp.eq.u32 p, r2, 999; @p mov.u32 r0, 1;"}) {
    const Studied studied(std::string(source) +
                          "shr.u32 r1, r0, 31; setp.gt.u32 p, r1, 5; @!p bra L; not.b32 r3, t; L: ret;");
    EXPECT_FALSE(studied.range_of("r1")) << source;
    EXPECT_FALSE(studied.place_of("not").is_dead) << source;
  }
}

TEST(Study, DoubtsWhatAWaitingLoopCountsAndCalls) {
  const Studied studied(
      "mov.u32 r0, 0; L: add.u32 r0, r0, 1; ld.acquire.gpu.u32 r1, [out]; setp.eq.u32 p, r1, 0; @p bra done;"
      "call back_off; bra L; done: add.u32 r2, t, 1; ld.global.u32 r3, [out+8];",
      ".func back_off() { nanosleep.u32 10; }");
  EXPECT_FALSE(studied.range_of("r0"));
  EXPECT_FALSE(studied.place_of("nanosleep").is_dead);
  EXPECT_FALSE(studied.place_of("setp").has_whole_warps);
  EXPECT_TRUE(studied.range_of("r2"));
  EXPECT_TRUE(studied.range_of("r3"));
}

TEST(Study, LetsNoNewCodeReadWhatIsUndefined) {
  const Studied studied(".shared .b32 s; add.u32 r1, r0, t; ld.shared.u32 r2, [s]; and.b32 r3, r2, 0;");
  for (const char* name : {"r0", "r1", "r2", "r3"}) EXPECT_FALSE(studied.may_read(name)) << name;
  EXPECT_TRUE(studied.may_read("t"));
}

TEST(Study, KeepsNewCodeOutOfCarryChainsAndCalls) {
  const Studied studied(
      "add.cc.u32 r0, t, t; not.b32 r1, t; addc.u32 r2, t, t; neg.s32 r3, t; { .param .b32 a, b;"
      "st.param.b32 [a], t; call (b), f, (a); ld.param.b32 r0, [b]; } abs.s32 r1, t;",
      ".func (.param .b32 y) f(.param .b32 x) { st.param.b32 [y], 1; }");
  for (const char* text : {"not", "addc", "call", "ld.param.b32"}) EXPECT_FALSE(studied.place_of(text).is_open) << text;
  for (const char* text : {"add.cc", "neg", "abs"}) EXPECT_TRUE(studied.place_of(text).is_open) << text;
}

TEST(Study, LeavesTheRegistersOfWgmmaAlone) {
  const Launch launch = prepare(read_case(PTXRUN_SOURCE_DIR "/corpus/triton/triton_gemm_wgmma_bf16.toml"));
  const std::string& text = launch.files[0].text;
  const size_t first = text.find('{', text.find("wgmma.mma_async")) + 1;
  const Studied studied(launch);
  EXPECT_FALSE(studied.may_read(std::string(trim(text.substr(first, text.find(',', first) - first)))));
  EXPECT_TRUE(studied.place_of("wgmma.mma_async").is_fixed);
}

}  // namespace
}  // namespace ptxrun::mutate
