// The race detector, against plain vector clocks on random programs, and on the cases that the manual spells out.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bitset>
#include <set>

#include "fuzz/generate/random.h"
#include "interp/compile.h"
#include "interp/sanitize/races/vector_clock.h"
#include "interp/sanitize/sanitizer.h"

#include "tests/common/kernels.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using LinePair = std::pair<uint32_t, uint32_t>;

std::vector<sanitize::Report> races_in(const Launch& launch, ops::Options options = {}) {
  sanitize::Sanitizer sanitizer;
  const Outcome outcome = Interpreter({options, {}, sanitizer.observers()}).run(launch);
  EXPECT_TRUE(outcome.finished()) << outcome.message;
  std::vector<sanitize::Report> races = sanitizer.reports.all();
  std::erase_if(races, [](const sanitize::Report& report) { return report.kind != sanitize::Kind::kRace; });
  return races;
}

TEST(VectorClock, AgreesWithATableOfTimes) {
  static constexpr std::array<sanitize::Agent, 4> kAgents = {0, 1, 77, 3'000'000};
  struct Pair {
    sanitize::VectorClock clock;
    std::array<sanitize::Time, kAgents.size() * 2 * 32> table{};
  };
  fuzz::Random random(5);
  std::array<Pair, 4> pairs;
  for (uint32_t step = 0; step < 1500; ++step) {
    Pair& pair = pairs[random.below(pairs.size())];
    const Pair other = pairs[random.below(pairs.size())];
    const size_t agent = random.below(kAgents.size());
    const auto warp = static_cast<uint32_t>(random.below(2));
    const auto lanes = static_cast<uint32_t>(random.bits());
    const auto time = static_cast<sanitize::Time>(step / 8 + random.below(20));
    const uint64_t action = random.below(16);
    action < 8   ? pair.clock.raise(kAgents[agent], 31 * warp, lanes, time)
    : action < 9 ? pair.clock.raise(kAgents[agent], time)
                 : pair.clock.join(other.clock);
    for (size_t i = 0; i < pair.table.size(); ++i) {
      const bool is_raised = i / 64 == agent && (action == 8 || (i / 32 % 2 == warp && (lanes >> i % 32 & 1) != 0));
      pair.table[i] = std::max(pair.table[i], action > 8 ? other.table[i] : is_raised ? time : 0);
    }
    if (random.below(40) == 0) pair = {};
    // A change to one clock must leave those that it shares nodes with alone.
    for (const Pair& each : pairs) {
      uint32_t unknown = 0;
      for (uint32_t lane = 0; lane < 32; ++lane)
        unknown |= each.table[(agent * 2 + warp) * 32 + lane] <= time ? 1U << lane : 0;
      ASSERT_EQ(each.clock.unordered(kAgents[agent], 31 * warp, ~0U, time), unknown) << "step " << step;
    }
  }
}

/// A straight program of accesses and barriers, one on each line, and every pair of lines that races in it.
class RandomProgram {
 public:
  static constexpr uint32_t kThreads = 96;
  static constexpr uint32_t kBlocks = 2;

  explicit RandomProgram(uint64_t seed) : random_(seed) {
    for (uint32_t line = kFirstLine; line < kFirstLine + 7; ++line)
      random_.below(5) < 2 ? add_barrier() : add_access(line);
  }

  Launch launch() const {
    return launch_of(
        kernel_with(".shared .align 16 .b8 cells[2048]; mov.u64 d2, cells; mov.u32 r3, %ctaid.x;\n" + body_), kThreads,
        kBlocks, "out=u8[4096]");
  }
  const std::set<LinePair>& races() const { return races_; }

 private:
  static constexpr uint32_t kFirstLine = 8;
  static constexpr uint32_t kLines = 16;
  /// A bit for each line of each thread.
  using Known = std::bitset<size_t{kThreads} * kLines>;
  struct Access {
    uint32_t block, thread, line;
    bool writes;
  };

  void add_barrier() {
    const auto meet = [&](uint32_t first, uint32_t count) {
      Known all;
      for (uint32_t thread = first; thread < first + count; ++thread) all |= known_[thread];
      std::fill_n(known_.begin() + first, count, all);
    };
    const uint64_t kind = random_.below(4);
    const uint32_t size = std::array{kThreads, 64U, 32U, 16U}[kind];
    body_ += std::array{"bar.sync 0;", "setp.lt.u32 p, t, 64; @p bar.sync 1, 64;", "bar.warp.sync -1;",
                        "and.b32 r0, t, 16; shl.b32 r0, 0xFFFF, r0; bar.warp.sync r0;"}[kind];
    body_ += '\n';
    for (uint32_t first = 0; first + size <= kThreads; first += size) meet(first, size);
  }

  void add_access(uint32_t line) {
    const bool writes = random_.below(5) < 2;
    const bool is_global = random_.below(3) == 0;
    const uint32_t size = std::array{1U, 4U, 4U, 4U, 4U, 8U}[random_.below(6)];
    const uint32_t flip = std::array{0U, 0U, 0U, 1U, 16U, 32U}[random_.below(6)];
    const uint32_t shift = writes || random_.below(4) != 0 ? 0 : 3;
    const uint32_t count = std::array{kThreads, kThreads, 64U, 32U, 5U}[random_.below(5)];
    const uint32_t block_stride = is_global && random_.below(6) != 0 ? 2048 : 0;
    // Each store has bytes of its own, because one that repeats another is no race.
    body_ += fmt::format(
        "setp.lt.u32 p, t, {}; xor.b32 r0, t, {}; shr.u32 r0, r0, {}; mul.lo.u32 r0, r0, {}; mad.lo.u32 r0, r3, {}, "
        "r0; "
        "cvt.u64.u32 d0, r0; add.u64 d0, d0, {}; mad.lo.u32 r1, r3, 100, {}; mul.lo.u32 r1, r1, 0x01010101; mov.b64 "
        "d1, {{r1, r1}}; ",
        count, flip, shift, size, block_stride, is_global ? "out" : "d2", line);
    body_ += fmt::format(fmt::runtime(writes ? "@p st.{}.b{} [d0], d1;\n" : "@p ld.{}.b{} d3, [d0];\n"),
                         is_global ? "global" : "shared", 8 * size);

    for (uint32_t thread = 0; thread < count; ++thread) known_[thread].set(size_t{thread} * kLines + line);
    for (uint32_t block = 0; block < kBlocks; ++block) {
      for (uint32_t thread = 0; thread < count; ++thread) {
        const uint32_t start =
            ((thread ^ flip) >> shift) * size + (is_global ? block * block_stride : 4096 * (block + 1));
        for (uint32_t byte = start; byte < start + size; ++byte) touch(byte, {block, thread, line, writes});
      }
    }
  }

  void touch(uint32_t byte, Access access) {
    for (const Access& earlier : accesses_[byte]) {
      const bool is_ordered =
          earlier.block == access.block && known_[access.thread][size_t{earlier.thread} * kLines + earlier.line];
      if (!is_ordered && (earlier.writes || access.writes)) races_.emplace(earlier.line, access.line);
    }
    accesses_[byte].push_back(access);
  }

  fuzz::Random random_;
  std::string body_;
  std::array<Known, kThreads> known_;  ///< The same in each block.
  std::map<uint32_t, std::vector<Access>> accesses_;
  std::set<LinePair> races_;
};

TEST(Races, AreThoseOfPlainVectorClocks) {
  constexpr uint64_t kPrograms = 300;
  uint64_t racy = 0;
  for (uint64_t seed = 0; seed < kPrograms; ++seed) {
    const RandomProgram program(seed);
    const Launch launch = program.launch();
    const auto races = races_in(launch, {.schedule = seed % 3 == 0 ? seed % 5 : 0});
    ASSERT_EQ(races.empty(), program.races().empty()) << launch.files[0].text;
    for (const sanitize::Report& race : races) {
      const LinePair lines = std::minmax(race.sides[0].frame.line, race.sides[1].frame.line);
      ASSERT_TRUE(program.races().contains(lines)) << to_string(race) << launch.files[0].text;
    }
    racy += races.empty() ? 0 : 1;
  }
  EXPECT_THAT(racy, ::testing::AllOf(::testing::Gt(kPrograms / 4), ::testing::Lt(kPrograms * 3 / 4)));
}

/// Block 0 stores to [out] and then signals; block 1 waits, and then loads it.
struct Message {
  const char* signal;
  const char* poll;
  const char* after_poll;
  bool races;
};

TEST(Races, FollowReleaseAndAcquirePatterns) {
  constexpr const char* kRelease = "st.release.gpu.b32 [out+4], 1;";
  constexpr const char* kAcquire = "ld.acquire.gpu.b32 r1, [out+4];";
  constexpr const char* kRelaxed = "ld.relaxed.gpu.b32 r1, [out+4];";
  for (const auto& [signal, poll, after_poll, races] : std::initializer_list<Message>{
           {kRelease, kAcquire, "", false},
           {kRelease, kRelaxed, "", true},
           {kRelease, kRelaxed, "fence.acq_rel.gpu;", false},
           {kRelease, kRelaxed, "fence.acq_rel.cta;", true},
           {kRelease, kRelaxed, kAcquire, false},
           {kRelease, "ld.acquire.cta.b32 r1, [out+4];", "", true},
           {"st.relaxed.gpu.b32 [out+4], 1;", kAcquire, "", true},
           {"membar.gl; st.volatile.b32 [out+4], 1;", "ld.volatile.b32 r1, [out+4];", "membar.gl;", false},
           {"membar.cta; st.volatile.b32 [out+4], 1;", kAcquire, "", true},
           {"st.volatile.b32 [out+4], 1; membar.gl;", kAcquire, "membar.gl;", true},
           {"membar.gl; st.b32 [out], 7; st.volatile.b32 [out+4], 1;", kAcquire, "", true},
           {"st.release.gpu.b32 [out+4], 0; st.relaxed.gpu.b32 [out+4], 1;", kAcquire, "", false},
           {"st.release.gpu.b32 [out+8], 1; st.relaxed.gpu.b32 [out+4], 1;", kAcquire, "", true},
           {kRelease, "red.add.u32 [out+4], 1; mov.b32 r1, 1;", "fence.acq_rel.gpu;", true},
           {kRelease, "atom.relaxed.gpu.inc.u32 r1, [out+4], 9;", "", true},
           {kRelease, "atom.cas.b32 r1, [out+4], 1, 2;", "", true},
           {"membar.gl; atom.inc.u32 r1, [out+4], 9;", "atom.inc.u32 r1, [out+4], 9;", "st.b32 [out+4], 0;", false},
       }) {
    const std::string body = fmt::format(
        "mov.u32 r0, %ctaid.x; setp.eq.u32 p, r0, 1; @p bra POLL; st.b32 [out], 5; {} exit;\n"
        "POLL: {} setp.eq.u32 p, r1, 0; @p bra POLL; {} ld.b32 r2, [out];",
        signal, poll, after_poll);
    EXPECT_EQ(!races_in(launch_of(kernel_with(body), 1, 2)).empty(), races) << body;
  }
}

TEST(Races, AmongTheLanesOfAWarp) {
  constexpr const char* kShuffle = "shfl.sync.idx.b32 r1, t, 0, 31, -1;";
  const auto races = [](const std::string& body) {
    return !races_in(launch_of(kernel_with("setp.eq.u32 p, t, 3;" + body), 32)).empty();
  };
  EXPECT_TRUE(races("st.b32 [out], t;"));
  EXPECT_FALSE(races("st.b32 [out], 7; ld.b32 r0, [out];"));
  EXPECT_TRUE(races("ld.b32 r0, [out]; add.u32 r0, r0, 1; st.b32 [out], r0;"));
  EXPECT_TRUE(races(fmt::format("@p st.b32 [out], 7; {} ld.b32 r0, [out];", kShuffle)));
  EXPECT_FALSE(races(fmt::format("ld.b32 r0, [out]; {} @p st.b32 [out], 7;", kShuffle)));
  EXPECT_TRUE(races("@p st.b32 [out], 7; bar.warp.sync -1; ld.global.nc.b32 r0, [out];"));
  EXPECT_FALSE(races("@p st.b32 [out], 7; bar.warp.sync -1; ld.global.b32 r0, [out];"));
}

TEST(Races, AreNotOrderedByABarrierOfTheLanesThatHappenToBeActive) {
  const auto races = [](std::string_view mask) {
    const std::string body =
        fmt::format("setp.eq.u32 p, t, 3; @p st.b32 [out], 7; {} r1{}; bar.warp.sync r1; ld.b32 r0, [out];",
                    mask.empty() ? "activemask.b32" : "mov.b32", mask);
    return !races_in(launch_of(kernel_with(body), 32)).empty();
  };
  EXPECT_TRUE(races(""));
  EXPECT_FALSE(races(", -1"));
}

TEST(Races, OfVolatileLanesDependOnTheTarget) {
  std::string text = kernel_with(
      ".shared .b32 s[32]; st.volatile.shared.b32 s[t], t; xor.b32 r0, t, 1; ld.volatile.shared.b32 r1, s[r0];"
      "st.volatile.shared.b32 s[t], r1;");
  EXPECT_FALSE(races_in(launch_of(text, 32)).empty());
  text.replace(text.find("sm_90"), 5, "sm_60");
  EXPECT_TRUE(races_in(launch_of(text, 32)).empty());
}

TEST(Races, SpareAFlagThatIsPolledOnlyLater) {
  const auto races = [](std::string_view polled) {
    const std::string body = fmt::format(
        "add.u32 r0, t, 1; st.volatile.b32 [out], r0; st.volatile.b32 [out+4], 1; bar.sync 0;\n"
        "POLL: ld.volatile.b32 r1, [{}]; setp.lt.u32 p, r1, 1; @p bra POLL;",
        polled);
    return !races_in(launch_of(kernel_with(body), 64)).empty();
  };
  EXPECT_FALSE(races("out"));
  EXPECT_TRUE(races("out+4"));
}

TEST(Races, AreNotCountedWithoutEndAndHideNoOthers) {
  const std::string body =
      "mov.b32 r0, 0; AGAIN: st.b32 [out], t; add.u32 r0, r0, 1; setp.lt.u32 p, r0, 20000; @p bra AGAIN;\n"
      "setp.eq.u32 p, t, 0; @p st.b32 [out+4], 1; ld.b32 r1, [out+4]; setp.eq.u32 p, r1, 9; @p trap;";
  const std::vector<sanitize::Report> races = races_in(launch_of(kernel_with(body), 32));
  ASSERT_EQ(races.size(), 2);
  EXPECT_GE(races[0].count, 1 << 16);
  EXPECT_LT(races[0].count, 1 << 17);
}

TEST(Races, SpareAFlagWhosePollIsSkipped) {
  const auto races = [](std::string_view polled) {
    const std::string body = fmt::format(
        "st.volatile.b32 [out], t; setp.lt.u32 p, t, 99; @p exit;\n"
        "POLL: ld.volatile.b32 r1, [{}]; setp.ne.u32 p, r1, t; @p bra POLL;",
        polled);
    return !races_in(launch_of(kernel_with(body), 64)).empty();
  };
  EXPECT_FALSE(races("out"));
  EXPECT_TRUE(races("out+4"));
}

TEST(Races, SpareALookBackThatWorksInPlace) {
  const auto races = [](std::string_view before_signal, std::string_view before_poll, std::string_view after_poll) {
    const std::string body = fmt::format(
        "mov.u32 r0, %ctaid.x; setp.eq.u32 p, r0, 1; @p bra SECOND;\n"
        "ld.b32 r2, [out]; {} setp.eq.u32 p, t, 0; @p st.relaxed.gpu.b32 [out+4], 1; exit;\n"
        "SECOND: {} POLL: ld.relaxed.gpu.b32 r1, [out+4]; setp.eq.u32 p, r1, 0; @p bra POLL; {}",
        before_signal, before_poll, after_poll);
    return !races_in(launch_of(kernel_with(body), 64, 2)).empty();
  };
  EXPECT_FALSE(races("bar.sync 0;", "", "st.b32 [out], 5;"));
  EXPECT_TRUE(races("", "", "st.b32 [out], 5;"));
  EXPECT_TRUE(races("bar.sync 0;", "st.b32 [out], 5;", ""));
  EXPECT_TRUE(races("st.b32 [out+8], 5; bar.sync 0;", "", "ld.b32 r2, [out+8];"));
}

// Each thread loads word t % 4, as in Triton's code for a tile of four, and the first four store it.
TEST(Races, SpareLoadsThatTheirThreadsDoNotUse) {
  const auto races = [](std::string_view between, std::string_view after, uint32_t blocks = 1) {
    const std::string body = fmt::format(
        ".reg .pred q; .reg .b32 id; mov.u32 id, %ctaid.x; mad.lo.u32 id, id, 64, t; setp.lt.u32 p, id, 4;"
        "and.b32 r0, t, 3; mad.wide.u32 d0, r0, 4, out; mad.wide.u32 d1, id, 4, out; ld.b32 r1, [d0];"
        "add.u32 r2, r1, 1; {} @p st.b32 [d0], r2; {}",
        between, after);
    return races_in(launch_of(kernel_with(body), 64, blocks, "out=u32[256]"));
  };
  EXPECT_TRUE(races("", "").empty());
  EXPECT_TRUE(races("", "", 3).empty());
  EXPECT_TRUE(races("setp.eq.u32 q, r1, 9; @q bra ON; mul.lo.u32 r2, r2, r2; ON:", "").empty());
  EXPECT_TRUE(races("", "shfl.sync.bfly.b32 r3, r1, 2, 31, -1; @p st.b32 [d1+16], r3;").empty());
  EXPECT_FALSE(races("", "shfl.sync.bfly.b32 r3, r1, 4, 31, -1; @p st.b32 [d1+16], r3;").empty());
  EXPECT_FALSE(races("", "st.b32 [d1+16], r2;").empty());
  EXPECT_FALSE(races("", "setp.eq.u32 q, r1, 9; @q bra END; @p st.b32 [d1+16], 1; END:").empty());
  for (const uint32_t user : {41, 150}) {
    const auto found = races("", fmt::format("setp.eq.u32 q, id, {}; @q st.b32 [d1], r2;", user), 3);
    ASSERT_EQ(found.size(), 1);
    const sanitize::Report::Side& read = found[0].sides[user < 64 ? 1 : 0];
    EXPECT_EQ(read.block.x * 64 + read.thread.x, user);
  }
}

TEST(Races, SpareTheBytesThatAWidenedLoadDoesNotUse) {
  for (const char* space : {"global", "shared"}) {
    const auto races = [&](uint32_t offset) {
      const std::string body = fmt::format(
          ".shared .align 8 .b8 s[512]; mov.u64 d2, s; mad.wide.u32 d0, t, 8, {1}; xor.b64 d1, d0, 256;"
          "ld.{0}.v2.b32 {{r0, r1}}, [d0]; shr.u32 r2, r1, 24; st.{0}.b8 [d1+{2}], t; bar.sync 0; st.b32 [out+512], "
          "r2;",
          space, space[0] == 's' ? "d2" : "out", offset);
      return std::ranges::any_of(
          races_in(launch_of(kernel_with(body), 64, 1, "out=u32[256]")),
          [](const sanitize::Report& race) { return race.message.starts_with("write after read"); });
    };
    for (uint32_t offset = 0; offset < 8; ++offset) EXPECT_EQ(races(offset), offset == 7) << space << offset;
  }
}

// Many warps and blocks update one word, which is where the detector stops recording them.
TEST(Races, WithACrowdOfAtomics) {
  const auto races = [](std::string_view before, std::string_view word, std::string_view after) {
    const std::string body = fmt::format(
        ".shared .b32 s; mov.u32 r0, %ctaid.x; mad.lo.u32 r0, r0, 128, t; setp.eq.u32 p, r0, 511; {0}"
        "red{1}, 1; red{1}, 2; {2}",
        before, word, after);
    return !races_in(launch_of(kernel_with(body), 128, 4)).empty();
  };
  constexpr const char* kShared = ".shared.add.u32 [s]";
  constexpr const char* kGlobal = ".add.u32 [out]";
  EXPECT_FALSE(races("@p st.shared.b32 [s], 0; bar.sync 0;", kShared, "bar.sync 0; ld.shared.b32 r1, [s];"));
  EXPECT_TRUE(races("@p st.shared.b32 [s], 0; bar.warp.sync -1;", kShared, ""));
  EXPECT_TRUE(races("", kShared, "bar.warp.sync -1; @p ld.shared.b32 r1, [s];"));
  EXPECT_FALSE(races("", kGlobal, ""));
  EXPECT_TRUE(races("", kGlobal, "bar.sync 0; @p ld.b32 r1, [out];"));
  EXPECT_TRUE(races("", kGlobal, "@p red.cta.add.u32 [out], 1;"));
  EXPECT_TRUE(races("setp.eq.u32 p, r0, 0; @p ld.b32 r1, [out]; bar.sync 0;", kGlobal, ""));
}

TEST(Races, AFenceReleasesOnlyWhatItsThreadKnows) {
  const auto races = [](std::string_view between) {
    const std::string body = fmt::format(
        "mov.u32 r0, %ctaid.x; setp.eq.u32 p, r0, 1; @p bra POLL;\n"
        "setp.eq.u32 p, t, 40; @p st.b32 [out], 5; {} setp.eq.u32 p, t, 0; @p st.volatile.b32 [out+4], 1; exit;\n"
        "POLL: ld.acquire.gpu.b32 r1, [out+4]; setp.eq.u32 p, r1, 0; @p bra POLL; ld.b32 r2, [out];",
        between);
    return !races_in(launch_of(kernel_with(body), 64, 2)).empty();
  };
  EXPECT_TRUE(races("membar.gl;"));
  EXPECT_TRUE(races("bar.sync 0;"));
  EXPECT_FALSE(races("bar.sync 0; membar.gl;"));
  EXPECT_FALSE(races("@p membar.gl; bar.sync 0;"));
}

TEST(Races, OnTheAccumulatorsOfAnMmaInFlight) {
  const auto races = [](std::string_view wait) {
    std::string text = kernel_with(
        fmt::format(".shared .align 1024 .b8 tiles[4096]; .reg .f32 s<4>; mov.u64 d0, 64; wgmma.fence.sync.aligned;\n"
                    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{s0, s1, s2, s3}}, d0, d0, 0, 1, 1, 0, 0;\n"
                    "{} neg.f32 s0, s3; mov.u32 r0, tiles;",
                    wait));
    text.replace(text.find("sm_90"), 5, "sm_90a");
    return !races_in(launch_of(text, 128)).empty();
  };
  EXPECT_FALSE(races("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"));
  EXPECT_TRUE(races("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;"));
  EXPECT_TRUE(races("wgmma.wait_group.sync.aligned 0;"));
}

TEST(Races, CarryNothingOverToTheNextLaunch) {
  const Launch launch =
      launch_of(kernel_with(".shared .align 16 .b32 rows[32]; mov.u32 r0, rows; mad.lo.u32 r0, t, 16, r0;"
                            "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r0], {t}; ld.shared.b32 r1, rows[t];"),
                32);
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  const sanitize::Sanitizer sanitizer;
  for (int i = 0; i < 2; ++i)
    ASSERT_TRUE(Interpreter({.observers = sanitizer.observers()}).run(launch, program).finished());
  EXPECT_THAT(sanitizer.reports.all(), ::testing::IsEmpty());
}

TEST(Races, AreReportedOnceWithBothSides) {
  const auto races =
      races_in(launch_of(kernel_with("setp.eq.u32 p, t, 33;\n@p st.b16 [out+6], 1;\n@!p ld.b32 r0, [out+4];"), 40, 3));
  ASSERT_EQ(races.size(), 1);
  EXPECT_EQ(to_string(races[0]),
            "k.ptx:9: race: read after write, at offset 6 of buffer 'out' (16 bytes)\n"
            "  read by block (0,0,0), thread (0,0,0)\n    k at k.ptx:9: @!p ld.b32 r0, [out+4];\n"
            "  earlier write by block (0,0,0), thread (33,0,0)\n    k at k.ptx:8: @p st.b16 [out+6], 1;\n"
            "  put a barrier between the two, such as __syncthreads()\n");
}

TEST(Races, AreFindingsOfTheCommandAndOfTheLibrary) {
  const Scratch scratch;
  const std::string launch = "$SOURCE/examples/missing_barrier.ptx --block 4 --arg 'words=u32[4]:iota'";
  const Finished run = scratch.run("ptxrun run --sanitize --json " + launch);
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, HasSubstr(R"("status":"finding")"));
  EXPECT_THAT(run.out, HasSubstr(R"({"role":"earlier write","block":[0,0,0],"thread":[3,0,0],"function":"reverse")"));
  EXPECT_THAT(scratch.run("ptxrun run --sanitize --json $SOURCE/examples/saxpy.toml").out,
              HasSubstr(R"("reports":[])"));
  EXPECT_THAT(scratch.run("PTXRUN_SANITIZE=on ptxrun record --driver $DROPIN --out on " + launch).err,
              HasSubstr("race: read after write"));
  EXPECT_THAT(scratch.run("ptxrun record --driver $DROPIN --out off " + launch).err, ::testing::Not(HasSubstr("race")));
}

// Threads that race, and read the clock, show any change in steps or turns.
TEST(Observers, ChangeNeitherStepsNorTurns) {
  const Launch launch = launch_of(kernel_with(R"(mov.u32 r2, 0;
      LOOP: ld.b32 r0, [out]; fence.proxy.async; mad.lo.u32 r0, r0, 3, t; and.b32 r1, t, 1; setp.eq.u32 p, r1, 0; @p st.b32 [out], r0;
      shfl.sync.bfly.b32 r0, r0, 1, 31, -1; mov.u32 r1, %clock; xor.b32 r0, r0, r1; red.add.u32 [out+4], r0;
      add.u32 r2, r2, 1; setp.lt.u32 p, r2, 9; @p bra LOOP;)"),
                                  64, 3);
  for (uint64_t schedule = 0; schedule <= 4; ++schedule) {
    machine::Observer idle;
    EXPECT_EQ(Interpreter({{.schedule = schedule}, {}, {&idle}}).run(launch).buffers,
              Interpreter({{.schedule = schedule}}).run(launch).buffers)
        << schedule;
  }
}

}  // namespace
}  // namespace ptxrun::testing
