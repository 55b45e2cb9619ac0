// --coverage, and --stats under exec. The expected counts are worked out by hand from the sources.
#include <fmt/format.h>

#include <csignal>
#include <map>

#include "support/text.h"
#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

/// The records of a tracefile of one source file, by line.
struct Tracefile {
  explicit Tracefile(std::string_view text) {
    for (const std::string_view record : split(text, '\n')) {
      const auto [kind, value] = split_once(record, ':');
      const std::vector<std::string_view> fields = split(value, ',');
      const int line = fields.empty() ? 0 : parse_number<int>(fields[0]).value_or(0);
      if (kind == "SF") files.emplace_back(value);
      if (kind == "DA") lines[line] = fields[1];
      if (kind == "BRDA" && fields[1] == "0") ways[line] += (ways[line].empty() ? "" : " ") + std::string(fields[3]);
      if (kind == "FNDA") calls[std::string(fields[1])] = fields[0];
    }
  }

  std::vector<std::string> files;
  std::map<int, std::string> lines;
  std::map<int, std::string> ways;  ///< Of the first decision.
  std::map<std::string, std::string> calls;
};

class Coverage : public CommandTest {
 protected:
  Tracefile covered() const {
    if (run("command -v genhtml").status == 0) {
      const Finished made = run("genhtml --branch-coverage -q -o html c.info");
      EXPECT_EQ(made.status, 0);
      EXPECT_EQ(made.err, "");
    }
    return Tracefile(read("c.info"));
  }
};

constexpr std::string_view kFlow = R"(.version 8.0
.target sm_90
.address_size 64
.func stop() { exit; }
.entry k(.param .u64 out) {
  .reg .pred p; .reg .u32 t, i; .reg .u64 at; .reg .f32 x, y;
  mov.u32 t, %tid.x; and.b32 i, t, 3;
  ways: .branchtargets one, other, one, last;
  brx.idx i, ways;
one:
  pmevent 1;
other:
  setp.lt.u32 p, t, 4;
  @p call stop;
  cvt.rn.f32.u32 x, t; setp.lt.u32 p, t, 8;
  @p div.approx.f32 y, x, 3.0;
again:
  add.u32 i, i, 1; setp.lt.u32 p, i, 3;
  @p bra again;
last:
  ld.param.u64 at, [out]; mov.u32 t, %clock;
  red.global.add.u32 [at], t;
}
.entry unused() {
  ret;
}
)";

TEST_F(Coverage, CountsTheLinesOfAPtxFile) {
  write("my k.ptx", kFlow);
  const Finished finished = run("ptxrun run 'my k.ptx' --kernel k --block 64 --arg 'u32[1]' --coverage c.info");
  EXPECT_EQ(finished.err, "ptxrun: covered 12 of 13 lines, 9 of 9 branches and 2 of 3 functions\n");
  const Tracefile file = covered();
  EXPECT_THAT(file.files, ElementsAre(canonical(path_of("my k.ptx")).string()));
  // 15 threads each go round the loop three times, twice and once.
  EXPECT_THAT(file.lines, ElementsAre(Pair(4, "3"), Pair(7, "64"), Pair(9, "64"), Pair(11, "32"), Pair(13, "48"),
                                      Pair(14, "48"), Pair(15, "45"), Pair(16, "45"), Pair(18, "90"), Pair(19, "90"),
                                      Pair(21, "61"), Pair(22, "61"), Pair(25, "0")));
  EXPECT_THAT(file.ways, ElementsAre(Pair(9, "32 16 16"), Pair(14, "3 45"), Pair(16, "3 42"), Pair(19, "45 45")));
  EXPECT_THAT(file.calls, ElementsAre(Pair("k", "64"), Pair("stop", "3"), Pair("unused", "0")));
}

TEST_F(Coverage, ChangesNoClockAndIsTheSameInAnyKindOfRun) {
  write("k.ptx", kFlow);
  const std::string launch = "ptxrun run k.ptx --kernel k --grid 3 --block 64 --arg 'x=u32[1]' --print x ";
  output_of(launch + "--coverage first.info");
  for (const std::string flags : {"", "--schedule 1", "--schedule 2", "--sanitize --schedules 3", "--report r.html"}) {
    EXPECT_EQ(run(launch + flags + " --coverage c.info").out, run(launch + flags).out) << flags;
    EXPECT_EQ(read("c.info"), read("first.info")) << flags;
  }
}

TEST_F(Coverage, AddsUpTheCountsOfAllCores) {
  output_of(
      "ptxrun run \"$SOURCE/examples/saxpy.ptx\" --grid 8192 --block 256 --cores 4 --arg f32:2 "
      "--arg 'f32[2000000]' --arg 'f32[2000000]' --arg u32:2000000 --coverage c.info");
  const Tracefile file = covered();
  EXPECT_EQ(file.calls.at("saxpy"), "2097152");
  EXPECT_EQ(file.ways.begin()->second, "97152 2000000");
}

TEST_F(Coverage, LeavesOutSourcesThatAreGoneOrShorter) {
  write("k.cu", "one\ntwo\n");
  write("k.ptx", R"(.version 8.0
.target sm_90
.file 1 "k.cu"
.file 2 "gone.h"
.entry k() { .reg .u32 t;
.loc 1 2 0
mov.u32 t, 1;
.loc 2 1 0
mov.u32 t, 2;
.loc 1 3 0
ret; })");
  const Finished finished = run("ptxrun run k.ptx --block 5 --coverage c.info");
  EXPECT_THAT(finished.err, HasSubstr("leaves out gone.h, which cannot be read"));
  EXPECT_THAT(finished.err, HasSubstr("beyond the end of k.cu"));
  EXPECT_THAT(covered().lines, ElementsAre(Pair(2, "5")));
}

TEST_F(Coverage, RefusesABadFileBeforeTheRun) {
  write("k.ptx", kFlow);
  write("data", "abcd");
  write("test.py", "kept");
  for (const std::string flag : {"--coverage", "--report"}) {
    for (const std::string file : {"k.ptx", "data", "missing/c.info", "."})
      expect_failure(fmt::format("ptxrun run k.ptx --kernel k --arg 'u32[]:@data' {} {}", flag, file), 2, file);
    expect_failure(fmt::format("ptxrun exec {} test.py -- touch ran", flag), 2, "would overwrite test.py");
    expect_failure(fmt::format("ptxrun exec {} /proc/c.info -- touch ran", flag), 2, "cannot write /proc/c.info");
  }
  expect_failure("ptxrun exec --coverage same --report same -- touch ran", 2, "both name same");
  EXPECT_EQ(read("k.ptx") + read("data") + read("test.py"), std::string(kFlow) + "abcdkept");
  EXPECT_FALSE(exists(path_of("ran")));
}

class CudaCoverage : public Coverage {
 protected:
  void SetUp() override {
    if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there is no nvcc";
  }

  void build(const std::string& name, const std::string& flags) const {
    output_of(
        fmt::format("cp \"$SOURCE/tests/interp/coverage/{0}.cu\" . && nvcc -arch=compute_90 -cudart shared {1} "
                    "{0}.cu -o {0}",
                    name, flags));
  }

  /// Holds the coverage of counts.cu to its comments.
  void expect_the_counts_in_the_source(const std::string& flag) const {
    build("counts", flag);
    output_of("ptxrun exec --coverage c.info -- ./counts");
    Tracefile file = covered();
    EXPECT_EQ(file.files.size(), 1);
    const std::string source = read("counts.cu");
    int number = 0;
    int checked = 0;
    for (const std::string_view line : split(source, '\n')) {
      ++number;
      if (line.starts_with("//") || !contains(line, "// ")) continue;
      const std::vector<std::string_view> words = split(line.substr(line.find("// ") + 3), ' ');
      for (size_t i = 0; i < words.size() && (words[i] != "debug" || flag == "-G"); ++i, ++checked) {
        const std::string_view head = split_once(line, '(').first;
        const std::string function(head.substr(head.rfind(' ') + 1));
        const std::string found = words[i] == "runs"    ? file.lines[number]
                                  : words[i] == "calls" ? file.calls[function]
                                                        : file.ways[number];
        if (words[i] == "debug") continue;
        const size_t values = words[i] == "ways" ? 2 : 1;
        EXPECT_EQ(found, std::string(words[i + 1].begin(), words[i + values].end())) << number << ": " << line;
        i += values;
      }
    }
    EXPECT_GT(checked, 40);
  }
};

TEST_F(CudaCoverage, CountsFollowFromTheSource) { expect_the_counts_in_the_source("-G"); }

TEST_F(CudaCoverage, CountsSurviveTheOptimizer) { expect_the_counts_in_the_source("-lineinfo"); }

TEST_F(CudaCoverage, MergesProcessesHoweverTheyEnd) {
  build("processes", "-G");
  const auto status_of = [&](const std::string& words) {
    return run("mkdir -p tmp; TMPDIR=$PWD/tmp ptxrun exec --coverage c.info " + words + "; exit $?").status;
  };
  EXPECT_EQ(status_of("-- ./processes idle"), 0);
  EXPECT_THAT(covered().calls, ElementsAre(Pair("spin", "0"), Pair("store", "0"), Pair("stray", "0")));
  EXPECT_EQ(status_of("-- sh -c './processes forks & ./processes forks; wait'"), 0);
  EXPECT_EQ(covered().ways.at(9), "64 192");
  EXPECT_EQ(status_of("-- ./processes kill"), 128 + SIGKILL);
  EXPECT_EQ(covered().lines.at(10), "8");
  EXPECT_EQ(status_of("--sanitize --schedules 3 --stats -- ./processes once"), 0);
  EXPECT_EQ(covered().lines.at(10), "8");

  EXPECT_EQ(status_of("-- ./processes fault"), 9);
  const Tracefile faulted = covered();
  EXPECT_EQ(faulted.lines.at(18) + faulted.lines.at(19) + faulted.lines.at(20), "32320");
  EXPECT_EQ(status_of("--max-steps 1000 -- ./processes timeout"), 9);
  EXPECT_EQ(covered().calls.at("spin"), "32");
  EXPECT_TRUE(is_empty(path_of("tmp")));

  // With -G, atomicAdd is a function of its own.
  const std::string statistics = run("ptxrun exec --stats -- sh -c './processes forks; ./processes fault'").err;
  EXPECT_THAT(statistics, HasSubstr("statistics of 6 launches of 2 kernels"));
  EXPECT_THAT(statistics, HasSubstr("  store, 5 launches\n"));
  EXPECT_THAT(statistics, ContainsRegex(" 5 +5 +5  processes.cu:10: atomicAdd"));
  EXPECT_THAT(statistics.substr(statistics.find("statistics")), Not(ContainsRegex("PTX line|\\.hpp")));
  EXPECT_THAT(run("ptxrun exec --stats --show-ptx -- ./processes once").err, HasSubstr("PTX line"));
}

TEST_F(CudaCoverage, SaysHowToGetLines) {
  build("processes", "");
  EXPECT_THAT(run("ptxrun exec --coverage c.info -- ./processes once").err,
              HasSubstr("leaves out store, for lack of source lines; compile with -G or -lineinfo"));
  EXPECT_EQ(read("c.info"), "");
}

}  // namespace
}  // namespace ptxrun::testing
