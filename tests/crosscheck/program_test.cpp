// `ptxrun diff -- PROGRAM`, with our own libraries in the place of a GPU, and a mock in the place of CUPTI.
#include <nlohmann/json.hpp>

#include "tests/common/commands.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class WholeProgram : public CommandTest {
 protected:
  void SetUp() override {
    if (run("cp \"$BIN/../tests/dropin/programs/watched\" .").status != 0) GTEST_SKIP() << "nvcc is missing";
  }

  /// `gpu` has flags for the libraries that play the GPU.
  static std::string diff(const std::string& rest, const std::string& gpu = "") {
    return "PTXRUN_CUPTI=" PTXRUN_MOCK_CUPTI " ptxrun exec " + gpu + " -- ptxrun diff --driver $BUGGY " + rest;
  }

  /// The JSON report, of a run that must exit with `status`.
  nlohmann::json report_of(const std::string& command, int status) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, status) << finished.err;
    return nlohmann::json::parse(finished.out);
  }

  void expect_all_to_agree(const std::string& program, int launches) const {
    const nlohmann::json report = report_of(diff("--all --json -- ./watched " + program), 0);
    EXPECT_EQ(report["launches"], launches);
    EXPECT_EQ(report["checked"], launches) << report["skipped"];
    EXPECT_EQ(report["verdicts"][0]["verdict"], "agreement");
    EXPECT_EQ(report["verdicts"][0]["launches"], launches);
  }
};

/// It changes the constant in `mix`, both in the program and when the driver compiles the kernel again.
const std::string kWrongConstant = "BUG=replace BUG_OLD=' 4660;' BUG_NEW=' 4661;' ";

TEST_F(WholeProgram, ChecksTheFirstLaunchesOfEachKernelAndCountsTheRest) {
  const Finished finished = run(diff("-- ./watched plain"));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(finished.out, "passed\n");
  EXPECT_THAT(finished.err, HasSubstr("checked 4 of 6 launches, in 2 of 2 kernels"));
  EXPECT_THAT(finished.err, HasSubstr("2 skipped (later launches; see --launches and --all): add"));
  EXPECT_FALSE(exists(path_of("mismatches")));
}

TEST_F(WholeProgram, ChoosesLaunchesByKernelAndNumber) {
  output_of(diff("--kernel '^add$' --skip 3 --launches 1 --capture cases -- ./watched plain"));
  EXPECT_EQ(output_of("ls cases"), "0001-add.gpu.toml\n0001-add.toml\ndata\n");
  EXPECT_THAT(output_of("ptxrun run cases/0001-add.toml --print arg0"), HasSubstr("arg0 = [40, 41, 42,"));
}

TEST_F(WholeProgram, FollowsPointersAndVariables) { expect_all_to_agree("pointers", 2); }
TEST_F(WholeProgram, CoversStreamsOfSeveralThreads) { expect_all_to_agree("streams", 40); }
TEST_F(WholeProgram, CoversGraphsAndRunsEachNodeOnce) { expect_all_to_agree("graph", 10); }
TEST_F(WholeProgram, FollowsChangesToAnExecutableGraph) { expect_all_to_agree("edited-graph", 6); }
TEST_F(WholeProgram, CoversTexturesAndSurfaces) { expect_all_to_agree("textures", 1); }
TEST_F(WholeProgram, CoversTensorMaps) { expect_all_to_agree("tensor-map", 1); }

TEST_F(WholeProgram, RestoresAGraphForTheLaunchesThatItDoesNotCheck) {
  EXPECT_EQ(report_of(diff("--skip 1 --launches 1 --json -- ./watched graph"), 0)["checked"], 2);
}

TEST_F(WholeProgram, CapturedCasesReplayWithNoGpu) {
  for (const std::string program : {"pointers", "tensor-map", "textures", "graph"})
    output_of(diff("--capture cases -- ./watched " + program));
  EXPECT_THAT(output_of("ptxrun replay cases"), HasSubstr("10 of 10 agree"));
}

TEST_F(WholeProgram, StoresAMiscompileForReduce) {
  const Finished finished = run(kWrongConstant + diff("-- ./watched plain"));
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("launch 1 of mix(int*): miscompile"));
  EXPECT_THAT(finished.err, HasSubstr("arg0[0]: interpreter 4614 (0x00001206), GPU 4615 (0x00001207)"));
  EXPECT_THAT(finished.err, HasSubstr("stored as mismatches/0001-mix.toml"));
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("first difference: .* xor.b32"));
  expect_failure("ptxrun replay mismatches", 1, "0001-mix.toml: miscompile");
  EXPECT_THAT(output_of(kWrongConstant + "ptxrun reduce mismatches/0001-mix.toml --driver $BUGGY"),
              HasSubstr("xor.b32 r, r, #"));
}

TEST_F(WholeProgram, FindsAMiscompileInAGraph) {
  const nlohmann::json report = report_of(kWrongConstant + diff("--json --launches 1 -- ./watched graph"), 1);
  ASSERT_EQ(report["findings"].size(), 1);
  EXPECT_EQ(report["findings"][0]["kernel"], "_Z3mixPi");
}

TEST_F(WholeProgram, ReportsAMiscompileThatTheDriversOwnCompilerLacks) {
  expect_failure("BUG_OLD=' 4660;' BUG_NEW=' 4661;' " + diff("-- ./watched plain"), 1, "run alone: agreement");
}

TEST_F(WholeProgram, SamplesAHugeGridAndStillFindsAMiscompile) {
  EXPECT_EQ(report_of(diff("--json -- ./watched huge"), 0)["sampled"], 1);
  const nlohmann::json report =
      report_of("BUG_OLD=', 127;' BUG_NEW=', 126;' " + diff("--json --time 3 -- ./watched huge"), 1);
  EXPECT_EQ(report["findings"][0]["verdict"], "miscompile");
}

TEST_F(WholeProgram, AllowsAnotherOrderOfAtomics) {
  const nlohmann::json verdicts = report_of(diff("--json -- ./watched atomics", "--schedule 7"), 0)["verdicts"];
  ASSERT_EQ(verdicts.size(), 2);
  EXPECT_EQ(verdicts[0]["reason"], "order of atomic sums");
  EXPECT_EQ(verdicts[1]["reason"], "order of threads");
}

TEST_F(WholeProgram, DoesNotExcuseAWrongTermOfAnAtomicSum) {
  expect_failure("BUG_OLD=', 3;' BUG_NEW=', 4;' " + diff("--kernel sum -- ./watched atomics", "--schedule 7"), 1,
                 "miscompile (no order of the atomic sums explains it)");
}

TEST_F(WholeProgram, BlamesTheKernelForARace) {
  const Finished finished = run(diff("-- ./watched race", "--schedule 7"));
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("depends on the schedule.*race"));
  EXPECT_THAT(finished.err, Not(HasSubstr("miscompile")));
}

TEST_F(WholeProgram, BlamesTheKernelForAnOverrun) {
  expect_failure(diff("-- ./watched overrun"), 1, "undefined (out of bounds)");
}

TEST_F(WholeProgram, SkipsWhatItCannotCopy) {
  expect_failure(diff("-- ./watched disguised"), 3,
                 "1 skipped (it uses memory that no plain pointer leads to): follow");
}

TEST_F(WholeProgram, LetsAKernelWaitForTheHost) {
  const Finished finished = run(diff("-- ./watched waits"));
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("may have been waiting for the program): await"));
}

TEST_F(WholeProgram, NamesAKernelThatHangsWhetherOrNotItIsChecked) {
  for (const std::string choice : {"", "--kernel add"}) {
    const Finished finished = run(diff(choice + " --timeout 1 --time 1 -- ./watched hangs"));
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr("of await(int volatile*): kernel hang"));
    EXPECT_THAT(finished.err, ::testing::ContainsRegex("checked 2 of [23] launches|checked 1 of 3"));
    EXPECT_EQ(finished.out, "");
  }
}

TEST_F(WholeProgram, FollowsChildProcessesAndKeepsTheProgramsStatus) {
  const Finished finished = run(diff("--junit out.xml -- sh -c './watched plain; ./watched pointers; exit 7'"));
  EXPECT_EQ(finished.status, 7);
  EXPECT_THAT(finished.err, HasSubstr("checked 6 of 8 launches"));
  EXPECT_THAT(read("out.xml"), HasSubstr("launch 2 of walk(Link, int*)"));
}

TEST_F(WholeProgram, SaysWhyNothingWasChecked) {
  expect_failure("ptxrun diff -- true", 3, "never started NVIDIA's driver");
  expect_failure("PTXRUN_CUPTI=/no/libcupti.so ptxrun exec -- ptxrun diff -- ./watched plain", 3,
                 "PTXRUN_CUPTI: /no/libcupti.so");
  expect_failure("ptxrun diff -- ./missing", 2, "cannot run ./missing");
  expect_failure("ptxrun diff --grid 2 -- true", 2, "--grid describes a launch");
  expect_failure("ptxrun diff --all $SOURCE/examples/saxpy.toml", 2, "--all is for a whole program");
}

TEST_F(WholeProgram, ACaseMayStillFollowTheDashes) {
  EXPECT_THAT(output_of("ptxrun diff --driver $DROPIN -- $SOURCE/examples/saxpy.toml"), HasSubstr("1 of 1 agree"));
}

}  // namespace
}  // namespace ptxrun::testing
