// Launches that are long enough for further workers to start.
#include <fmt/format.h>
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

}  // namespace
}  // namespace ptxrun::testing
