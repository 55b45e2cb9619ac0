// Code that almost qualifies for a shortcut, on each vector unit of the host.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

std::vector<ops::HostLevel> levels_with_shortcuts() {
  using enum ops::HostLevel;
  std::vector levels = {kPortable, kAvx2, kAvx512};
  std::erase_if(levels, [](ops::HostLevel level) { return level > ops::best_host_level(); });
  return levels;
}

/// Two blocks of 40 threads leave `expected(thread, block)` in r0.
void expect_in_each_thread(std::string_view body, const std::function<uint32_t(uint32_t, uint32_t)>& expected,
                           std::string_view functions = "") {
  const std::string text = kernel_with(fmt::format(R"(.reg .b32 b, i; .reg .b64 own; mov.u32 b, %ctaid.x; {}
    mad.lo.u32 i, b, 40, t; mad.wide.u32 own, i, 4, out; st.global.u32 [own], r0;)",
                                                   body),
                                       functions);
  std::vector<uint32_t> words(80);
  for (uint32_t i = 0; i < words.size(); ++i) words[i] = expected(i % 40, i / 40);
  for (const ops::HostLevel level : levels_with_shortcuts()) {
    const Outcome outcome = Interpreter({{.host_level = level}}).run(launch_of(text, 40, 2, "out=u32[80]"));
    ASSERT_TRUE(outcome.finished()) << outcome.message;
    EXPECT_EQ(words_of(outcome.buffers[0]), words) << body;
  }
}

TEST(Shortcuts, ARegisterWrittenOnTwoPathsIsNotUniform) {
  expect_in_each_thread("mov.u32 r0, b; setp.lt.u32 p, t, 5; @p bra END; add.u32 r0, b, 7; END:",
                        [](uint32_t t, uint32_t b) { return t < 5 ? b : b + 7; });
  expect_in_each_thread("mov.u32 r0, b; setp.lt.u32 p, t, 35; @p mov.u32 r0, 9;",
                        [](uint32_t t, uint32_t b) { return t < 35 ? 9 : b; });
}

TEST(Shortcuts, ACounterIsNotUniformWhereThreadsLeaveItsLoopApart) {
  expect_in_each_thread(
      "mov.u32 r1, 0; MORE: mul.lo.u32 r0, r1, 3; setp.lt.u32 p, r1, t; add.u32 r1, r1, 1; @p bra MORE;",
      [](uint32_t t, uint32_t /*b*/) { return 3 * t; });
}

TEST(Shortcuts, AUniformValueIsComputedWhicheverThreadsGetThere) {
  expect_in_each_thread(R"(mov.u32 r0, 0; setp.ne.u32 p, t, 38; @p bra END;
    mul.lo.u32 r1, b, 5; add.u32 r2, r1, 2; add.u32 r0, r2, t; END:)",
                        [](uint32_t t, uint32_t b) { return t == 38 ? 5 * b + 40 : 0; });
}

TEST(Shortcuts, AParameterMayBeReadInHalves) {
  expect_in_each_thread(
      R"({ .param .b64 both; .param .b32 sum; mov.b64 d0, {t, b}; st.param.b64 [both], d0;
    call (sum), halves, (both); ld.param.b32 r0, [sum]; })",
      [](uint32_t t, uint32_t b) { return t + 100 * b; },
      R"(.func (.param .b32 sum) halves(.param .b64 both) { .reg .b32 low, high;
    ld.param.b32 low, [both]; ld.param.b32 high, [both+4]; mad.lo.u32 low, high, 100, low; st.param.b32 [sum], low; })");
}

TEST(Shortcuts, AddressesThatAreAlmostInARowReachTheirOwnCells) {
  for (const uint32_t odd : {0, 1, 15, 30, 31, 39}) {
    expect_in_each_thread(fmt::format(R"(.shared .align 4 .u32 cells[40]; mov.u32 r3, cells;
      mad.lo.u32 r1, t, 4, r3; st.shared.u32 [r1], t; bar.sync 0;
      setp.eq.u32 p, t, {}; selp.u32 r2, 7, t, p; mad.lo.u32 r1, r2, 4, r3; ld.shared.u32 r0, [r1];)",
                                      odd),
                          [=](uint32_t t, uint32_t /*b*/) { return t == odd ? 7 : t; });
  }
}

TEST(Shortcuts, EachHalfOfAWarpMayHaveARowOfItsOwn) {
  for (const uint32_t pitch : {0, 1, 16, 17, 40}) {
    // Where rows overlap, the threads that share a cell store the same value.
    expect_in_each_thread(fmt::format(R"(.shared .align 4 .u32 cells[120]; mov.u32 r3, cells;
      shr.u32 r1, t, 4; and.b32 r2, t, 15; mad.lo.u32 r1, r1, {}, r2; mad.lo.u32 r2, r1, 4, r3;
      st.shared.u32 [r2], r1; bar.sync 0; ld.shared.u32 r0, [r2];)",
                                      pitch),
                          [=](uint32_t t, uint32_t /*b*/) { return t / 16 * pitch + t % 16; });
  }
}

TEST(Shortcuts, ARowThatLeavesItsBufferFaultsInTheFirstThreadOutside) {
  for (const char* access : {"ld.global.u32 r0, [d0];", "st.global.u32 [d0], t;", "red.global.add.u32 [d0], t;"}) {
    for (const ops::HostLevel level : levels_with_shortcuts()) {
      const Launch launch =
          launch_of(kernel_with(fmt::format("mad.wide.u32 d0, t, 4, out; {}", access)), 64, 1, "out=u32[63]");
      EXPECT_THAT(Interpreter({{.host_level = level}}).run(launch).message, ::testing::HasSubstr("thread (63,0,0)"));
    }
  }
}

// The reference path computes in integers, and other tests hold it to MPFR and to the GPU.
TEST(Shortcuts, TheHostsFloatsGiveTheBitsOfTheReferencePath) {
  constexpr uint32_t kSamples = 1 << 16;
  std::mt19937 random(7);
  Bytes input(size_t{kSamples} * 16);
  // Every half is among the operands, and so is every exponent of a float.
  for (uint32_t i = 0; i < 4 * kSamples; ++i)
    store_as<uint32_t>(&input[size_t{i} * 4], i % 4 == 0 ? (i / 4) << 16 | (random() & 0xf001) : random());
  for (const char* instruction : {"cvt.f32.f16 r0, high",        "cvt.f32.bf16 r0, high",
                                  "cvt.rn.f16x2.f32 r0, r0, r1", "cvt.rn.bf16x2.f32 r0, r0, r1",
                                  "cvt.rzi.s32.f32 r0, r0",      "cvt.rni.u32.f32 r0, r0",
                                  "cvt.rmi.f32.f32 r0, r0",      "cvt.rn.f32.u32 r0, r0",
                                  "add.f16x2 r0, r0, r1",        "mul.bf16x2 r0, r0, r1",
                                  "fma.rn.f16x2 r0, r0, r1, r2", "fma.rn.bf16x2 r0, r0, r1, r2",
                                  "mul.ftz.f32 r0, r0, r1",      "fma.rn.ftz.f32 r0, r0, r1, r2",
                                  "fma.rm.f32 r0, r0, r1, r2",   "min.f32 r0, r0, r1",
                                  "max.ftz.f32 r0, r0, r1",      "div.rn.f32 r0, r0, r1",
                                  "ex2.approx.f32 r0, r0",       "div.s32 r0, r1, r0",
                                  "rem.u32 r0, r1, r0"}) {
    Launch launch = launch_of(kernel_with(fmt::format(R"(.reg .b16 low, high; mov.u32 r3, %ctaid.x;
      mad.lo.u32 r3, r3, 256, t; mad.wide.u32 d0, r3, 16, out; ld.global.v4.u32 {{r0, r1, r2, r3}}, [d0];
      mov.b32 {{low, high}}, r0; {}; st.global.u32 [d0], r0;)",
                                                      instruction)),
                              256, kSamples / 256);
    launch.buffers[0].data = input;
    const Bytes expected = Interpreter({{.host_level = ops::HostLevel::kReference}}).run(launch).buffers.at(0);
    for (const ops::HostLevel level : levels_with_shortcuts())
      EXPECT_TRUE(Interpreter({{.host_level = level}}).run(launch).buffers.at(0) == expected) << instruction;
  }
}

}  // namespace
}  // namespace ptxrun::testing
