// Random control flow, against a plain one-thread-at-a-time model of the same program.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/stable_hash.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

constexpr uint32_t kThreads = 70;
constexpr uint32_t kFuel = 40;

/// Mixes the thread's state, and then branches on one of its bits. Any block may follow any other.
struct RandomBlock {
  uint32_t factor;
  uint32_t bit;
  uint32_t target;
  bool calls;
};

uint32_t callee(uint32_t x) { return (x & 3) == 0 ? x : callee(x >> 2) * 5 + x; }

constexpr std::string_view kCallee = R"(.func (.reg .b32 y) callee(.reg .b32 x) { .reg .b32 v; .reg .pred p;
  mov.b32 y, x; and.b32 v, x, 3; setp.eq.u32 p, v, 0; @p ret;
  shr.u32 v, x, 2; call (v), callee, (v); mad.lo.u32 y, v, 5, x; })";

uint32_t model(const std::vector<RandomBlock>& blocks, uint32_t state) {
  uint32_t fuel = kFuel;
  for (size_t at = 0; at < blocks.size() && --fuel != 0;) {
    const RandomBlock& block = blocks[at];
    state = state * block.factor + fuel;
    if (block.calls) state ^= callee(state >> 8);
    at = (state >> block.bit & 1) != 0 ? block.target : at + 1;
  }
  return state;
}

std::string ptx_of(const std::vector<RandomBlock>& blocks) {
  std::string body = fmt::format("mov.b32 r0, t; mov.b32 r1, {};\n", kFuel);
  for (size_t i = 0; i < blocks.size(); ++i) {
    const RandomBlock& block = blocks[i];
    body += fmt::format("B{}: sub.u32 r1, r1, 1; setp.eq.u32 p, r1, 0; @p bra B{}; mad.lo.u32 r0, r0, {}, r1;\n", i,
                        blocks.size(), block.factor);
    if (block.calls) body += "shr.u32 r2, r0, 8; call (r2), callee, (r2); xor.b32 r0, r0, r2;\n";
    body += fmt::format("bfe.u32 r2, r0, {}, 1; setp.ne.u32 p, r2, 0; @p bra B{};\n", block.bit, block.target);
  }
  return kernel_with(
      body + fmt::format("B{}: activemask.b32 r1; mad.wide.u32 out, t, 8, out; st.global.v2.u32 [out], {{r0, r1}};",
                         blocks.size()),
      kCallee);
}

TEST(Scheduling, DivergentThreadsGetTheirOwnResultsAndMeetAgain) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    StableRandom random(seed);
    std::vector<RandomBlock> blocks(2 + random.next() % 10);
    for (RandomBlock& block : blocks) {
      block = {static_cast<uint32_t>(random.next()) | 1, static_cast<uint32_t>(random.next() % 32),
               static_cast<uint32_t>(random.next() % (blocks.size() + 1)), random.next() % 4 == 0};
    }
    const Outcome outcome =
        Interpreter().run(launch_of(ptx_of(blocks), kThreads, 1, fmt::format("out=u32[{}]", 2 * kThreads)));
    std::vector<uint32_t> expected;
    for (uint32_t thread = 0; thread < kThreads; ++thread) {
      expected.insert(expected.end(), {model(blocks, thread), thread < 64 ? ~0U : (1U << (kThreads - 64)) - 1});
    }
    ASSERT_EQ(words_of(outcome.buffers.at(0)), expected) << "seed " << seed;
  }
}

TEST(Scheduling, AWholeGridCanMeetAtABarrierInMemory) {
  const std::string kernel = kernel_with(R"(setp.ne.u32 p, t, 0; @p bra met; red.global.add.u32 [out], 1;
    wait: ld.acquire.gpu.global.u32 r0, [out]; setp.lt.u32 p, r0, 264; @p bra wait;
    met: bar.sync 0; red.global.add.u32 [out+4], 1;)");
  const Outcome outcome = Interpreter().run(launch_of(kernel, 1024, 264, "out=u32[2]"));
  EXPECT_EQ(words_of(outcome.buffers.at(0)), (std::vector<uint32_t>{264, 264 * 1024}));
}

}  // namespace
}  // namespace ptxrun::testing
