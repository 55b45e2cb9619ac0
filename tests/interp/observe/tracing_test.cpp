// --trace and --stats. The expected counts are worked out by hand, or come from a GPU's profiler.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "interp/measurements.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"
#include "tests/common/tensor_example.h"

namespace ptxrun::testing {
namespace {

using nlohmann::json;
using observe::Counts;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

/// Of the body that kernel_with() is given. Two instructions come before it.
constexpr uint32_t kFirstLine = 7;

observe::Statistics statistics_of(const Launch& launch) {
  Measurements measurements;
  run_measured(launch, {}, /*takes_profile=*/true, measurements);
  return observe::statistics_of(measurements.profile().kernels.at(0));
}

Counts counts_on(uint32_t number, const observe::Statistics& statistics) {
  const auto line = std::ranges::find(statistics.ptx_lines, number, &observe::Statistics::Line::line);
  return line != statistics.ptx_lines.end() ? line->counts : Counts{};
}

/// `at` and `far` point to each lane's offset in shared and in global memory. A negative one turns the lane off.
Counts counts_of_access(std::string_view instruction, const std::vector<int32_t>& offsets) {
  Launch launch = launch_of(kernel_with(".shared .align 128 .b8 tile[4096]; .reg .b32 at, offset; .reg .b64 far;"
                                        "mad.wide.u32 far, t, 4, out; ld.global.s32 offset, [far];"
                                        "setp.ge.s32 p, offset, 0; mov.u32 at, tile; add.u32 at, at, offset;"
                                        "mad.wide.s32 far, offset, 1, out;\n@p " +
                                        std::string(instruction)),
                            32, 1, "out=u32[1024]");
  std::memcpy(launch.buffers[0].data.data(), offsets.data(), offsets.size() * sizeof(int32_t));
  return counts_on(kFirstLine + 1, statistics_of(launch));
}

std::vector<int32_t> strided(int32_t first, int32_t stride) {
  std::vector<int32_t> offsets(32);
  for (int32_t& offset : offsets) offset = std::exchange(first, first + stride);
  return offsets;
}

TEST(Statistics, CountRequestsAsTheGpusProfilerDoes) {
  const std::string table = read_file(PTXRUN_SOURCE_DIR "/tests/data/requests.txt");
  std::string_view instruction;
  int32_t bytes = 0;
  size_t rows = 0;
  for (const std::string_view line : split(trim(table), '\n')) {
    if (line.starts_with('#')) continue;
    if (!line.starts_with(' ')) {
      instruction = line.substr(0, line.rfind(' '));
      bytes = parse_number<int32_t>(trim(line.substr(instruction.size()))).value();
      continue;
    }
    std::istringstream row{std::string(line)};
    std::array<uint64_t, 3> measured{};
    for (uint64_t& count : measured) row >> count;
    std::vector<int32_t> offsets;
    for (std::string index; row >> index;) offsets.push_back(index == "-" ? -1 : std::stoi(index) * bytes);
    const Counts counts = counts_of_access(instruction, offsets);
    EXPECT_EQ((std::array{counts.sectors, counts.wavefronts, counts.bank_conflicts}), measured) << instruction << line;
    ++rows;
  }
  EXPECT_GT(rows, 200);
}

TEST(Statistics, SetSectorsAgainstTheFewestThatHoldTheBytes) {
  const auto sectors = [](std::string_view instruction, int32_t first, int32_t stride) {
    const Counts counts = counts_of_access(instruction, strided(first, stride));
    return std::array{counts.global_requests, counts.sectors, counts.ideal_sectors};
  };
  EXPECT_THAT(sectors("ld.global.u32 r0, [far];", 4, 4), ElementsAre(1, 5, 4));
  EXPECT_THAT(sectors("ld.u32 r0, [far];", 0, 0), ElementsAre(1, 1, 1));
  EXPECT_THAT(sectors("st.global.u8 [far], r0;", 0, 64), ElementsAre(1, 32, 1));
  EXPECT_THAT(sectors("red.global.add.u64 [far], 1;", 0, 16), ElementsAre(1, 16, 8));
  EXPECT_THAT(sectors("cp.async.ca.shared.global [at], [far], 16, 3;", 0, 16), ElementsAre(1, 16, 3));
  EXPECT_THAT(sectors("ld.global.u32 r0, [far];", -1, 0), ElementsAre(0, 0, 0));
  EXPECT_THAT(sectors("ld.param.u64 d0, [buffer];", 0, 0), ElementsAre(0, 0, 0));
}

TEST(Statistics, SplitAGenericAccessByStateSpace) {
  const auto statistics = statistics_of(launch_of(kernel_with(R"(.shared .align 128 .b8 tile[4096]; setp.lt.u32 p, t, 8;
    cvta.shared.u64 d0, tile; selp.b64 d0, d0, out, p; mad.wide.u32 d0, t, 128, d0;
    st.u32 [d0], t;)"),
                                                  32, 1, "out=u32[1024]"));
  const Counts& totals = statistics.totals;
  EXPECT_THAT((std::array{totals.shared_requests, totals.wavefronts, totals.bank_conflicts}), ElementsAre(1, 8, 7));
  EXPECT_THAT((std::array{totals.global_requests, totals.sectors, totals.ideal_sectors}), ElementsAre(1, 24, 3));
}

std::array<uint64_t, 5> flow_of(const Counts& counts) {
  return {counts.warp_instructions, counts.thread_instructions, counts.guarded_off, counts.branches,
          counts.divergent_branches};
}

TEST(Statistics, CountDivergence) {
  // Two blocks, each of a warp and a quarter. Thread t goes round t / 16 + 1 times.
  const auto statistics = statistics_of(launch_of(kernel_with(R"(shr.u32 r0, t, 4; add.u32 r0, r0, 1;
    again: sub.u32 r0, r0, 1; setp.ne.u32 p, r0, 0;
    @p bra again;
    setp.lt.u32 p, t, 32;
    @p ret;
    ret;)"),
                                                  40, 2));
  const uint64_t warp_turns = uint64_t{2} * (2 + 3);
  const uint64_t thread_turns = uint64_t{2} * (16 * 1 + 16 * 2 + 8 * 3);
  EXPECT_THAT(flow_of(counts_on(kFirstLine + 1, statistics)), ElementsAre(2 * warp_turns, 2 * thread_turns, 0, 0, 0));
  EXPECT_THAT(flow_of(counts_on(kFirstLine + 2, statistics)), ElementsAre(warp_turns, thread_turns, 80, warp_turns, 2));
  EXPECT_THAT(flow_of(counts_on(kFirstLine + 4, statistics)), ElementsAre(4, 80, 16, 4, 0));
  EXPECT_THAT(flow_of(counts_on(kFirstLine + 5, statistics)), ElementsAre(2, 16, 0, 0, 0));
  EXPECT_EQ(statistics.totals.warp_instructions, uint64_t{6} * 4 + 3 * warp_turns + 2);
}

TEST(Statistics, TellTargetsApartAtIndexedBranchesAndIndirectCalls) {
  const auto statistics = statistics_of(
      launch_of(kernel_with(R"(targets: .branchtargets same, same, other; kind: .callprototype _ (); shr.u32 r0, t, 4;
    min.u32 r0, r0, 2; setp.eq.u32 p, t, 40; @p mov.u32 r0, 0; mov.u64 d0, f; @p mov.u64 d0, g;
    call d0, kind;
    brx.idx r0, targets;
    same: ret;
    other: ret;)",
                            ".func f() {} .func g() {}"),
                64));
  EXPECT_THAT(flow_of(counts_on(kFirstLine + 2, statistics)), ElementsAre(2, 64, 0, 2, 1));
  EXPECT_THAT(flow_of(counts_on(kFirstLine + 3, statistics)), ElementsAre(2, 64, 0, 2, 1));
}

class Tracing : public ::testing::Test, public Scratch {
 protected:
  Tracing() {
    write("k.ptx", kernel_with(R"(.loc 1 3 0
      setp.lt.u32 p, t, 3; mad.wide.u32 out, t, 4, out;
      .loc 1 4 0
      @p call (r0), twice, (t);
      bar.sync 0;
      @p st.global.s32 [out], r0;)",
                               ".file 1 \"src/k.cu\" .func (.reg .s32 r) twice(.reg .s32 x) { mul.lo.s32 r, x, -2; }"));
  }

  Finished launch(const std::string& flags) const { return run("ptxrun run " + flags + " k.ptx --arg 'x=s32[3]'"); }

  /// "BLOCK.WARP:LINE" for each line of the trace of three blocks of 40 threads.
  std::string places(const std::string& filters) const {
    std::string found;
    std::istringstream lines(launch("--json --grid 3 --block 20,2 " + filters).out);
    for (std::string line; std::getline(lines, line);) {
      const json step = json::parse(line);
      if (!step.contains("warp")) continue;
      found += step["block"][0].dump() + "." + step["warp"].dump() + ":" + step["line"].dump() + " ";
    }
    return found;
  }
};

TEST_F(Tracing, ShowsLanesResultsAndAddresses) {
  const std::string trace = launch("--block 4 --print x --trace").out;
  EXPECT_THAT(trace, HasSubstr("block (0,0,0) warp 0 lanes 0-3 | k.ptx:8 (src/k.cu:3): setp.lt.u32 p, t, 3; | "
                               "p = [1, 1, 1, 0]\n"));
  EXPECT_THAT(
      trace,
      HasSubstr("lanes 0-2 off 3 | k.ptx:10 (src/k.cu:4): @p call (r0), twice, (t); | pending\n"
                "block (0,0,0) warp 0 lanes 0-2 | k.ptx:4 (src/k.cu:4): mul.lo.s32 r, x, -2; | r = [0, -2, -4]\n"));
  EXPECT_THAT(trace, HasSubstr("twice, (t); | resumed | r0 = [0, -2, -4]\n"));
  EXPECT_THAT(trace, EndsWith("[out], r0; | r0 = [0, -2, -4] | write global 4 bytes at "
                              "[0x100000000000, 0x100000000004, 0x100000000008]\nx = [0, -2, -4]\n"));
}

TEST_F(Tracing, ShowsNoResultForLanesThatStillWait) {
  // Lane 0 meets only itself, and lane 1 waits for lane 2, which comes by another instruction.
  write("masks.ptx", kernel_with(R"(setp.eq.u32 p, t, 0; selp.b32 r1, 1, 6, p; setp.eq.u32 p, t, 2; @p bra late;
    redux.sync.add.u32 r0, 5, r1; ret;
    late: redux.sync.add.u32 r0, 7, r1;)"));
  const std::string trace = run("ptxrun run masks.ptx --block 3 --arg 'u32[1]' --trace").out;
  EXPECT_THAT(trace, HasSubstr("lanes 0-1 | masks.ptx:8: redux.sync.add.u32 r0, 5, r1; | pending\n"));
  EXPECT_THAT(trace, HasSubstr("lanes 0 | masks.ptx:8: redux.sync.add.u32 r0, 5, r1; | resumed | r0 = 5\n"));
  EXPECT_THAT(trace, HasSubstr("lanes 1 | masks.ptx:8: redux.sync.add.u32 r0, 5, r1; | resumed | r0 = 12\n"));
}

TEST_F(Tracing, Filters) {
  const std::string filter = " --trace-filter ";
  EXPECT_EQ(places(filter + "op=st"), "0.0:12 0.1:12 1.0:12 1.1:12 2.0:12 2.1:12 ");
  EXPECT_EQ(places(filter + "op=st.s32,bar" + filter + "block=1" + filter + "warp=1"), "1.1:11 1.1:12 ");
  EXPECT_EQ(places(filter + "function=twice" + filter + "block=0" + filter + "block=2-9,0"), "0.0:4 2.0:4 ");
  EXPECT_EQ(places(filter + "line=k.ptx:7-8" + filter + "thread=12,1"), "0.1:8 0.1:8 1.1:8 1.1:8 2.1:8 2.1:8 ");
  EXPECT_EQ(places(filter + "source=k.cu:4" + filter + "block=0" + filter + "warp=1"), "0.1:10 0.1:11 0.1:12 ");
  EXPECT_THAT(launch("--block 4 --trace-filter thread=2 --trace-filter line=12").out,
              EndsWith("lanes 2 | k.ptx:12 (src/k.cu:4): @p st.global.s32 [out], r0; | r0 = -4 | "
                       "write global 4 bytes at 0x100000000008\n"));
  EXPECT_THAT(launch("--trace-filter op=st.shared").err, HasSubstr("nothing that ran passes"));
  for (const std::string bad :
       {"warp", "lane=3", "warp=3-1", "warp=1,", "block=1,2,3,4", "line=k.ptx:x", "thread=-1"}) {
    const Finished finished = launch(filter + bad);
    EXPECT_EQ(finished.status, 2) << bad;
    EXPECT_THAT(finished.err, HasSubstr("'" + bad + "'"));
  }
}

TEST_F(Tracing, GoesUpToAFault) {
  const Finished faulted = run("ptxrun run k.ptx --block 64 --arg 's32[2]' --trace --stats");
  EXPECT_EQ(faulted.status, 1);
  EXPECT_THAT(faulted.out, HasSubstr("[out], r0; | faulted | r0 = [0, -2, -4]\nwarp instructions: 15\n"));

  write("stuck.ptx", kernel_with("shr.u32 r0, t, 5;\nbar.sync r0, 64;"));
  EXPECT_THAT(run("ptxrun run stuck.ptx --block 64 --arg 's32[2]' --trace").out,
              HasSubstr("warp 1 lanes 0-31 | stuck.ptx:8: bar.sync r0, 64; | pending\n"));
}

TEST_F(Tracing, WritesToAFileButNotOverAnInput) {
  EXPECT_EQ(launch("--print x --trace-file 'a trace'").out, "x = [0, 0, 0]\n");
  EXPECT_EQ(read("a trace"), launch("--trace").out);
  EXPECT_EQ(read("a trace"), launch("--trace-file -").out);
  write("x.bin", "123456789012");
  for (const std::string file : {"./k.ptx", "x.bin", "no/folder", "/dev/full"})
    EXPECT_EQ(run("ptxrun run k.ptx --arg 's32[]:@x.bin' --trace-file " + file).status, 2) << file;
  EXPECT_EQ(read("x.bin"), "123456789012");
  EXPECT_EQ(launch("").status, 0);
}

TEST_F(Tracing, CombinesWithStatisticsAndSanitizersInJson) {
  const json result = json::parse(launch("--json --grid 2 --block 4 --stats --sanitize --trace-file t").out);
  const json& stats = result["stats"];
  EXPECT_EQ(stats["totals"]["warp_instructions"], 2 * 8);
  EXPECT_EQ(stats["lines"][0]["instruction"], "mul.lo.s32 r, x, -2;");
  EXPECT_EQ(stats["source_lines"][1]["file"], "src/k.cu");
  EXPECT_EQ(stats["source_lines"][1]["line"], 4);
  // The function has no lines, so its instruction counts at the call.
  EXPECT_EQ(stats["source_lines"][1]["thread_instructions"], 2 * (3 * 4 + 3));
  EXPECT_TRUE(result.contains("reports"));

  const json store = json::parse(run("tail -n 1 t").out);
  EXPECT_EQ(store["block"], json({1, 0, 0}));
  EXPECT_EQ(store["guarded_off"], json({3}));
  EXPECT_EQ(store["registers"]["r0"]["values"], json({0, -2, -4}));
  EXPECT_EQ(store["accesses"][0]["lanes"], json({0, 1, 2}));
  EXPECT_EQ(store["accesses"][0]["space"], "global");
}

TEST_F(Tracing, HasOneLineForEachWarpInstructionInAnySchedule) {
  for (const std::string flags : {"", "--schedule 1", "--schedule 3"}) {
    const std::string command = "ptxrun run \"$SOURCE/corpus/sync/meet_by_mask.toml\" " + flags;
    const json result = json::parse(run(command + " --stats --json").out);
    EXPECT_EQ(run(command + " --trace | grep ^block | grep -vc resumed").out,
              result["stats"]["totals"]["warp_instructions"].dump() + "\n");
  }
}

TEST_F(Tracing, ShowsTheLanesAndColumnsOfTensorMemory) {
  const std::string command = "ptxrun run k.ptx --gpu b200 --block 128 --arg 'u32[256]' ";
  write("k.ptx", tensor_example({{"0x08020020, 0", "0x04020020, 1"}}));
  const std::string trace = run(command + "--trace --trace-filter op=tcgen05").out;
  for (const char* part : {"| allocate tmem lanes 0-127 columns 0-31\n", "| free tmem lanes 0-127 columns 0-31\n",
                           "| read shared 1024 bytes at [0x400, 0xc00] | read tmem lanes 0-15,32-47,64-79,96-111 "
                           "columns 0-7 | write tmem lanes 0-15,32-47,64-79,96-111 columns 0-7\n",
                           "| read tmem lanes 64-95 columns 2-3\n"})
    EXPECT_THAT(trace, HasSubstr(part));

  // Only the two stores to the tile and the load of the address are requests.
  for (const std::string flags : {"", "--schedule 2 --async late"}) {
    const json totals = json::parse(run(command + flags + " --stats --json").out)["stats"]["totals"];
    EXPECT_EQ(run(command + flags + " --trace | grep ^block | grep -vc resumed").out,
              totals["warp_instructions"].dump() + "\n");
    EXPECT_TRUE(!flags.empty() || totals["shared_requests"] == 4 * 3) << totals;
  }

  write("k.ptx", paired_tensor_example());
  const json mma = json::parse(
      run(command + "--grid 2 --cluster 2 --json --trace --trace-filter op=tcgen05.mma | grep tensor_acc").out);
  ASSERT_EQ(mma["tensor_accesses"].size(), 2);
  const json& remote = mma["tensor_accesses"][1];
  EXPECT_EQ(
      json({remote["kind"], remote["in_peer"], remote["lanes"].size(), remote["first_column"], remote["columns"]}),
      json({"write", true, 128, 0, 32}));
}

}  // namespace
}  // namespace ptxrun::testing
