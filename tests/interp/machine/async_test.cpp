// Missing waits, and the misuse of mbarriers, copies and clusters.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/errors.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ops::AsyncSchedule;
using ::testing::HasSubstr;

/// `out` starts as 0, 1, 2, ...; `tile` starts as zeros, and `bar` awaits one arrival.
Launch launch_with(std::string_view body, uint32_t threads = 1, uint32_t cluster = 1) {
  std::string text = kernel_with(fmt::format(
      ".shared .align 128 .b8 tile[4096]; .shared .b64 bar; mbarrier.init.shared.b64 [bar], 1; bar.sync 0; {}", body));
  text.replace(text.find("sm_90"), 5, "sm_90a");
  Launch launch = launch_of(text, threads, cluster, "out=u32[64]:iota");
  if (cluster > 1) launch.cluster = {cluster, 1, 1};
  return launch;
}

Outcome run(const Launch& launch, AsyncSchedule schedule) {
  return Interpreter({.lowering = {.async = schedule}}).run(launch);
}

constexpr std::string_view kAwait = "again: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra again;";

struct Wait {
  std::string issue;
  std::string right;
  std::string wrong;  ///< Stands where the right wait should.
  std::string use;
  uint32_t expected;
  uint32_t threads = 1;
};

TEST(LateSchedule, ShowsAMissingWaitAndSparesItsTwin) {
  const std::string show = "ld.shared.u32 r0, [tile]; st.global.u32 [out], r0;";
  const std::string small = "cp.async.ca.shared.global [tile], [out+16], 16;";
  const std::string store =
      "st.shared.u32 [tile], 77; cp.async.bulk.global.shared::cta.bulk_group [out], [tile], 16;"
      "cp.async.bulk.commit_group;";
  const std::string mma =
      "mov.u32 r0, tile; mad.lo.u32 r0, t, 4, r0; st.shared.u32 [r0], 0x01010101; bar.sync 0; "
      "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8"
      "{r0, r1, r2, r3}, 64, 64, 0; wgmma.commit_group.sync.aligned;";
  const std::vector<Wait> waits = {
      {small, "cp.async.wait_all;", "", show, 4},
      {small, "cp.async.commit_group; cp.async.wait_group 0;", "cp.async.wait_group 0;", show, 4},
      {small + "cp.async.commit_group; cp.async.commit_group;", "cp.async.wait_group 1;", "cp.async.wait_group 2;",
       show, 4},
      {small + "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];", std::string(kAwait), "bar.sync 0;", show, 4},
      {"mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16; "
       "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
       "[tile], [out+16], 16, [bar];",
       std::string(kAwait), "cp.async.bulk.wait_group 0;", show, 4},
      {store, "cp.async.bulk.wait_group.read 0;", "", "st.shared.u32 [tile], 5;", 77},
      {store, "cp.async.bulk.wait_group 0;", "cp.async.bulk.wait_group.read 0;", "st.global.u32 [out], 9;", 9},
      {mma, "wgmma.wait_group.sync.aligned 0;", "wgmma.wait_group.sync.aligned 1;", "st.global.u32 [out], r1;", 32,
       128},
  };
  for (const Wait& wait : waits) {
    const auto first_word = [&](const std::string& how, AsyncSchedule schedule) {
      const Outcome outcome = run(launch_with(wait.issue + how + wait.use, wait.threads), schedule);
      EXPECT_EQ(outcome.message, "");
      return words_of(outcome.buffers.at(0)).front();
    };
    EXPECT_EQ(first_word(wait.right, AsyncSchedule::kLate), wait.expected) << wait.right;
    EXPECT_EQ(first_word(wait.wrong, AsyncSchedule::kEarly), wait.expected) << wait.right;
    EXPECT_NE(first_word(wait.wrong, AsyncSchedule::kLate), wait.expected) << wait.right;
  }
}

TEST(LateSchedule, ShowsAnAccessToABlockThatMayHaveExited) {
  const Launch launch = launch_with("mapa.shared::cluster.u32 r0, tile, 0; ld.shared::cluster.u32 r1, [r0];", 1, 2);
  EXPECT_THAT(run(launch, AsyncSchedule::kLate).message, HasSubstr("rank 0, which has exited"));
}

TEST(LateSchedule, EndsForALoopThatPollsTheDestination) {
  const Launch launch = launch_with(
      "cp.async.ca.shared.global [tile], [out+4], 4;"
      "again: ld.volatile.shared.u32 r0, [tile]; setp.eq.u32 p, r0, 0; @p bra again;");
  EXPECT_EQ(run(launch, AsyncSchedule::kLate).message, "");
}

TEST(AsyncFaults, NameTheMisuse) {
  const std::string bulk = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes";
  const std::vector<std::pair<std::string, std::string_view>> kernels = {
      {"mbarrier.arrive.expect_tx.shared.b64 _, [bar], 32;" + bulk + "[tile], [out], 16, [bar];" + std::string(kAwait),
       "lacks 0 of 1 arrivals and 16 bytes"},
      {"mbarrier.arrive.shared.b64 _, [bar], 2;", "2 arrivals at an mbarrier that awaits 1"},
      {"mbarrier.arrive.shared.b64 _, [tile];", "has not been initialized"},
      {"mbarrier.init.b64 [out], 1;", "is not in shared memory"},
      {bulk + "[tile], [out], 272, [bar];", "read of 272 bytes"},
      {bulk + "[tile+8], [out], 32, [bar];", "must be a multiple of 16"},
      {"mov.u32 r0, 24;" + bulk + "[tile], [out], r0, [bar];", "24 bytes, which is not a multiple of 16"},
      {"mapa.shared::cluster.u32 r0, tile, 1;" + bulk + "[r0], [out], 16, [bar];", "in one block's shared memory"},
      {bulk + ".multicast::cluster [tile], [out], 16, [bar], 5;", "mask 0x5, in a cluster of 2"},
      {"mov.u32 r0, 5; cp.async.ca.shared.global [tile], [out], 4, r0;", "a source of 5 bytes"},
      {"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [out, {0, 0}], [tile];", "tiled copies on 1 axes"},
      {"mapa.shared::cluster.u32 r0, tile, 2; st.shared::cluster.u32 [r0], 1;", "the cluster does not have"},
      {"mapa.shared::cluster.u32 r0, tile, 1; st.shared.u32 [r0], 1;", "needs .shared::cluster"},
      {"barrier.cluster.wait;", "thread (0,0,0) of rank 1 waits at line 7 for the cluster's barrier"},
      {"barrier.cluster.arrive; barrier.cluster.arrive;", "a second arrival"},
      {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [tile];", "needs all 32 lanes"},
  };
  for (const auto& [body, message] : kernels) {
    for (const AsyncSchedule schedule : {AsyncSchedule::kEarly, AsyncSchedule::kLate})
      EXPECT_THAT(run(launch_with(body, 1, 2), schedule).message, HasSubstr(message)) << body;
  }
}

TEST(AlignedInstructions, WaitForLanesThatAreHeldUp) {
  // Lane 0 sleeps on the mbarrier until the second warp, which the schedule runs last, arrives.
  const Launch launch =
      launch_with(fmt::format("setp.ge.u32 p, t, 32; @p bra second; setp.ne.u32 p, t, 0; @p bra load; {}"
                              "load: ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{r0}}, [tile]; mad.wide.u32 out, t, 4, "
                              "out; st.global.u32 [out], r0; exit;"
                              "second: st.shared.v4.u32 [tile], {{5, 6, 7, 8}}; setp.eq.u32 p, t, 32; @p "
                              "mbarrier.arrive.shared.b64 _, [bar];",
                              kAwait),
                  64);
  const std::vector<uint32_t> words = words_of(run(launch, AsyncSchedule::kEarly).buffers.at(0));
  for (uint32_t lane = 0; lane < 32; ++lane) EXPECT_EQ(words[lane], 5 + lane % 4);
}

TEST(Clusters, AreRefusedWhereTheGpuWouldRefuse) {
  const auto refusal = [](std::string_view directives, uint32_t blocks, std::optional<Dim3> cluster,
                          bool cooperative = false) {
    Launch launch = launch_of(fmt::format("{}.entry k(.param .u64 a) {} {{}}", kHeader, directives), 1024, blocks);
    launch.cluster = cluster;
    launch.cooperative = cooperative;
    try {
      return Interpreter().run(launch).message;
    } catch (const BadInput& error) {
      return std::string(error.what());
    }
  };
  EXPECT_THAT(refusal("", 3, Dim3{2, 1, 1}), HasSubstr("not made of whole clusters"));
  EXPECT_THAT(refusal("", 32, Dim3{32, 1, 1}), HasSubstr("1 to 16 blocks"));
  EXPECT_THAT(refusal(".maxclusterrank 2", 4, Dim3{4, 1, 1}), HasSubstr("1 to 2 blocks"));
  EXPECT_THAT(refusal(".reqnctapercluster 2", 4, Dim3{4, 1, 1}), HasSubstr("needs a cluster of 2,1,1"));
  EXPECT_THAT(refusal(".explicitcluster", 4, {}), HasSubstr("needs a cluster size"));
  EXPECT_THAT(refusal("", 265, {}, true), HasSubstr("holds 264 of these blocks"));
  EXPECT_EQ(refusal("", 264, {}, true), "");
}

TEST(TensorMapArguments, SayWhatIsWrong) {
  for (const auto& [text, message] : std::vector<std::pair<std::string_view, std::string_view>>{
           {"tensormap(f16[64], size=8x8)", "needs either box="},
           {"tensormap(f16[64], size=8x8, box=8)", "'box' takes 2 numbers"},
           {"tensormap(f16[64], size=4x16, box=8x8)", "a stride is a multiple of 16 bytes"},
           {"tensormap(f16[64], box=64, swizzle=64)", "more than the swizzle's 64"},
           {"tensormap(u8[64], box=16, fill=nan)", "only floats"},
           {"tensormap(u8[64], box=16, colour=red)", "unknown key 'colour'"},
           {"tensormap(u8[64], box=16, offset=-16)", "outside the buffer"},
           {"tensormap(missing, box=16)", "no buffer named 'missing'"},
           {"tensormap(u8:1, box=16)", "expected a buffer"}}) {
    Launch launch;
    const auto add = [&, text = text] { add_argument(launch, text, {}); };
    EXPECT_THAT(add, ::testing::ThrowsMessage<BadInput>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace ptxrun::testing
