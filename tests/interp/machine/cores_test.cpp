// Launches that are long enough for further workers to start.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <numeric>

#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

constexpr uint32_t kManyBlocks = 400;

/// Each block first idles, an early one longer than a late one. r0 is its number.
Outcome on_four_cores(std::string_view body, std::string_view functions = "") {
  const std::string text = kernel_with(fmt::format(R"(mov.u32 r0, %ctaid.x; sub.u32 r1, 500, r0;
    IDLE: sub.u32 r1, r1, 1; setp.ne.u32 p, r1, 0; @p bra IDLE;
    mad.wide.u32 d0, r0, 4, out; {})",
                                                   body),
                                       functions);
  return Interpreter({.lowering = {.cores = 4}}).run(launch_of(text, 32, kManyBlocks, "out=u32[400]"));
}

std::vector<uint32_t> block_numbers() {
  std::vector<uint32_t> numbers(kManyBlocks);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST(Cores, EveryBlockRunsOnceWithItsOwnSharedMemory) {
  const Outcome outcome = on_four_cores(R"(.shared .u32 own; st.shared.u32 [own], r0; bar.sync 0;
    ld.shared.u32 r1, [own]; ld.global.u32 r2, [d0]; bar.sync 0; add.u32 r1, r1, r2; st.global.u32 [d0], r1;)");
  EXPECT_EQ(words_of(outcome.buffers.at(0)), block_numbers());
}

TEST(Cores, NoAtomicUpdateIsLost) {
  const auto words_after = [](const char* update) {
    return words_of(
        on_four_cores(
            fmt::format("mov.u32 r1, 100; MORE: {}; sub.u32 r1, r1, 1; setp.ne.u32 p, r1, 0; @p bra MORE;", update))
            .buffers.at(0));
  };
  constexpr uint32_t kUpdates = kManyBlocks * 32 * 100;
  EXPECT_EQ(words_after("red.global.add.u32 [out], 1")[0], kUpdates);
  EXPECT_EQ(words_after("atom.max.s32 r2, [out], r0")[0], kManyBlocks - 1);
  const std::vector<uint32_t> halves = words_after("red.global.add.u64 [out], 0x100000001");
  EXPECT_EQ(std::pair(halves[0], halves[1]), std::pair(kUpdates, kUpdates));
}

TEST(Cores, StrongStoresAndUnlikeUpdatesKeepTheirOrder) {
  const auto word_after = [](const char* body) {
    return words_of(on_four_cores(fmt::format("setp.ne.u32 p, t, 0; @p exit; {}", body)).buffers.at(0))[0];
  };
  uint32_t mixed = 0;
  for (const uint32_t block : block_numbers()) mixed = (mixed + block) ^ 0x55;
  for (int run = 0; run < 5; ++run) {
    EXPECT_EQ(word_after("red.global.add.u32 [out], r0; red.global.xor.b32 [out], 0x55;"), mixed);
    EXPECT_EQ(word_after("st.relaxed.gpu.global.u32 [out], r0;"), kManyBlocks - 1);
  }
}

TEST(Cores, TheFirstBlocksFaultIsReported) {
  for (int run = 0; run < 5; ++run) {
    const Outcome outcome = on_four_cores("setp.ge.u32 p, r0, 200; @p trap;");
    EXPECT_THAT(outcome.message, ::testing::HasSubstr("block (200,0,0)"));
  }
}

TEST(Cores, AFaultEndsLaterBlocksThatNeverWould) {
  const Outcome outcome = on_four_cores("setp.eq.u32 p, r0, 200; @p trap; setp.gt.u32 p, r0, 200; EVER: @p bra EVER;");
  EXPECT_THAT(outcome.message, ::testing::HasSubstr("block (200,0,0)"));
}

TEST(Cores, BlocksThatCanSeeTheirOrderKeepIt) {
  for (const char* take_ticket :
       {"atom.global.add.u32 r1, [next], 1;", "add.u32 r1, r0, 1; atom.global.exch.b32 r1, [next], r1;",
        "ld.volatile.global.u32 r1, [next]; add.u32 r2, r1, 1; st.volatile.global.u32 [next], r2;"}) {
    const Outcome outcome = on_four_cores(
        fmt::format("setp.ne.u32 p, t, 0; @p exit; {} st.global.u32 [d0], r1;", take_ticket), ".global .u32 next;");
    EXPECT_EQ(words_of(outcome.buffers.at(0)), block_numbers()) << take_ticket;
  }
}

TEST(Cores, FloatUpdatesAreAppliedInOrder) {
  // Each sum rounds, so another order would give other bits.
  const char* const terms = R"(.reg .f32 x; .reg .f64 y; mad.lo.u32 r1, r0, 32, t; mul.lo.u32 r1, r1, 2654435761;
    cvt.rn.f32.s32 x, r1; cvt.f64.f32 y, x; div.rn.f64 y, y, 3.0; and.b32 r2, t, 3; mad.wide.u32 d1, r2, 64, out;)";
  std::vector<float> singles(4);
  std::vector<double> doubles(4);
  for (uint32_t thread = 0; thread < kManyBlocks * 32; ++thread) {
    const auto term = static_cast<float>(static_cast<int32_t>(thread * 2654435761U));
    singles[thread % 4] += term;
    doubles[thread % 4] += static_cast<double>(term) / 3;
  }
  const Bytes sums =
      on_four_cores(fmt::format("{} red.global.add.f32 [d1], x; atom.add.f64 y, [d1+8], y;", terms)).buffers.at(0);
  for (size_t i = 0; i < singles.size(); ++i) {
    EXPECT_EQ(load_as<float>(&sums[64 * i]), singles[i]);
    EXPECT_EQ(load_as<double>(&sums[64 * i + 8]), doubles[i]);
  }
}

TEST(Cores, ALoadSeesEveryEarlierUpdate) {
  const Outcome outcome = on_four_cores(
      "setp.ne.u32 p, t, 0; @p exit; ld.global.u32 r1, [next]; red.global.add.u32 [next], 1; st.global.u32 [d0], r1;",
      ".global .u32 next;");
  EXPECT_EQ(words_of(outcome.buffers.at(0)), block_numbers());
}

TEST(Cores, ALateLoadSeesTheUpdatesOfMemoryThatWasOnlyUpdated) {
  const Outcome outcome = on_four_cores(R"(red.global.add.u32 [total], 1; setp.ne.u32 p, r0, 300; @p exit;
    bar.sync 0; ld.global.u32 r1, [total]; st.global.u32 [out], r1;)",
                                        ".global .u32 total;");
  EXPECT_EQ(words_of(outcome.buffers.at(0))[0], 301 * 32);
}

TEST(Cores, TextIsPrintedInOrder) {
  const Outcome outcome = on_four_cores(
      R"(setp.ne.u32 p, t, 0; @p exit; .local .align 8 .b8 values[8]; st.local.u32 [values], r0;
      cvta.global.u64 d1, format; cvta.local.u64 d2, values; call (r1), vprintf, (d1, d2);)",
      ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 v); .global .b8 format[4] = {37, 100, 32, 0};");
  EXPECT_EQ(outcome.printed, fmt::format("{} ", fmt::join(block_numbers(), " ")));
}

// These are apart from the others because their workers do race, which ThreadSanitizer would report.

TEST(RacyBlocks, GiveTheResultOfTheirOrder) {
  uint32_t hash = 0;
  for (const uint32_t block : block_numbers()) hash = hash * 31 + block;
  for (int run = 0; run < 5; ++run) {
    const Outcome outcome =
        on_four_cores("ld.global.u32 r1, [out]; mad.lo.u32 r1, r1, 31, r0; st.global.u32 [out], r1;");
    EXPECT_EQ(words_of(outcome.buffers.at(0))[0], hash);
  }
}

TEST(RacyBlocks, LeaveNoTraceOfAFailedAttempt) {
  // All add to a word of their own, and a few also read their neighbour's.
  std::vector<uint32_t> expected(kManyBlocks);
  for (const uint32_t block : block_numbers())
    expected[block] = block + 1 + (block % 97 == 96 ? expected[block - 1] : 0);
  for (int run = 0; run < 5; ++run) {
    const Outcome outcome = on_four_cores(R"(ld.global.u32 r1, [d0]; add.u32 r1, r1, r0; add.u32 r1, r1, 1;
      rem.u32 r2, r0, 97; setp.eq.u32 p, r2, 96; @p ld.global.u32 r2, [d0+-4]; @p add.u32 r1, r1, r2;
      st.global.u32 [d0], r1;)");
    EXPECT_EQ(words_of(outcome.buffers.at(0)), expected);
  }
}

TEST(RacyBlocks, DoNotFaultOnWhatTheyReadTooEarly) {
  const Outcome outcome = on_four_cores(R"(setp.eq.u32 p, r0, 0; @p bra OWN; ld.global.u32 r1, [d0+-4];
    add.u32 r1, r1, 1; setp.ne.u32 p, r1, r0; @p trap; OWN: st.global.u32 [d0], r0;)");
  ASSERT_TRUE(outcome.finished()) << outcome.message;
  EXPECT_EQ(words_of(outcome.buffers.at(0)), block_numbers());
}

}  // namespace
}  // namespace ptxrun::testing
