// Grouping, suppressions, schedules and CI's files, for whole programs.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Gating : public Sanitized {
 protected:
  nlohmann::json json_in(const std::string& file) const { return nlohmann::json::parse(read(file)); }

  static size_t races_shown_in(const std::string& text) {
    size_t count = 0;
    for (size_t at = 0; (at = text.find(": race: ", at + 1)) != std::string::npos;) ++count;
    return count;
  }
};

TEST_F(Gating, ShowsABugOnceForAllLaunchesInstancesAndProcesses) {
  sanitize("gated races", "--json one.json");
  const Finished finished = sanitize("sh -c 'gated races & gated races; wait'", "--json two.json");
  EXPECT_EQ(finished.status, 1);
  EXPECT_EQ(races_shown_in(finished.err), 1);
  EXPECT_THAT(finished.err, ContainsRegex("summary: 1 finding\n  race at .*, in reverse<int> and 1 other kernel, "));
  const uint64_t count = json_in("one.json")["reports"][0]["count"];
  EXPECT_TRUE(count > 4 && count % 4 == 0) << count;
  EXPECT_EQ(json_in("two.json")["reports"][0]["count"], 2 * count);
}

TEST_F(Gating, TellsTwoCallsOfAHeadersFunctionApart) {
  const Finished finished = sanitize("gated atomics");
  EXPECT_EQ(races_shown_in(finished.err), 2);
  EXPECT_THAT(finished.err, ContainsRegex("\n  race at [^ ]*gated.cu:20,[^\n]*\n  race at [^ ]*gated.cu:21,"));
}

TEST_F(Gating, CapsTheOutputButNotTheFiles) {
  const Finished finished = sanitize("gated atomics races", "--max-reports 1 --json all.json");
  EXPECT_EQ(races_shown_in(finished.err), 1);
  EXPECT_THAT(finished.err, ContainsRegex("summary: 3 findings\n[^\n]*\n  and 2 more\n$"));
  EXPECT_EQ(json_in("all.json")["reports"].size(), 3);
}

TEST_F(Gating, SumsUpAProgramThatCrashes) {
  const Finished finished =
      sanitize("gated races crash; kill -l $?", "--json out.json --junit out.xml --sarif out.sarif");
  EXPECT_EQ(finished.out, "SEGV\n");
  EXPECT_THAT(finished.err, HasSubstr("summary: 1 finding"));
  EXPECT_EQ(json_in("out.json")["signal"], SIGSEGV);
  EXPECT_THAT(read("out.xml"), HasSubstr(R"(tests="2" failures="2")"));
  EXPECT_EQ(json_in("out.sarif")["runs"][0]["results"].size(), 1);
}

TEST_F(Gating, WritesItsFilesAndNothingElseForACleanRun) {
  const Finished finished = sanitize("gated", "--json out.json --junit out.xml --sarif out.sarif");
  EXPECT_EQ(finished.out + finished.err, "");
  EXPECT_EQ(json_in("out.json")["status"], "ok");
  EXPECT_THAT(read("out.xml"), HasSubstr(R"(tests="1" failures="0")"));
  EXPECT_EQ(json_in("out.sarif")["runs"][0]["results"], nlohmann::json::array());
}

TEST_F(Gating, RefusesBadFilesBeforeTheProgramStarts) {
  write("script", "#!/bin/sh\n");
  for (const std::string flags : {"--json no/folder", "--junit .", "--sarif script", "--json same --sarif ./same",
                                  "--suppressions missing", "--write-suppressions no/folder"}) {
    const Finished finished = sanitize("echo started", flags);
    EXPECT_EQ(finished.status, 2) << flags;
    EXPECT_EQ(finished.out, "") << flags;
  }
  EXPECT_EQ(read("script"), "#!/bin/sh\n");
}

TEST_F(Gating, PassesWithTheSuppressionsThatItWroteUntilThereIsANewBug) {
  EXPECT_EQ(sanitize("gated races leaks", "--leaks --write-suppressions known.toml").status, 1);
  const Finished known = sanitize("sh -c 'cd / && gated races leaks'", "--leaks --suppressions known.toml");
  EXPECT_EQ(known.err, "ptxrun: summary: 0 findings, 10 suppressed\n");
  EXPECT_EQ(known.status, 0);
  const Finished fresh = sanitize("gated races atomics", "--suppressions known.toml");
  EXPECT_THAT(fresh.err,
              ContainsRegex("summary: 2 findings, 1 suppressed\n.*unused suppression at known.toml:[0-9]+: kind"));
  EXPECT_EQ(fresh.status, 1);
}

TEST_F(Gating, SuppressesOneInstanceOfATemplateAlone) {
  write("known.toml", "[[suppress]]\nkernel = 'reverse<int>'\n");
  const Finished finished = sanitize("gated races", "--suppressions known.toml");
  EXPECT_THAT(finished.err, ContainsRegex("1 finding, 1 suppressed\n  race at .*, in reverse<float>, "));
}

TEST_F(Gating, NamesTheScheduleThatRepeatsAFinding) {
  EXPECT_EQ(sanitize("gated late-race </dev/null").status, 0);
  write("input", "xy");
  const Finished finished = sanitize("gated late-race <input", "--schedules 8 --json out.json");
  EXPECT_EQ(finished.out, "x\n");
  EXPECT_EQ(finished.status, 1);
  const std::string flag = "--schedule " + json_in("out.json")["reports"][0]["schedule"].dump();
  EXPECT_THAT(finished.err, HasSubstr("repeat it with " + flag + "\n"));
  EXPECT_EQ(sanitize("gated late-race <input", flag).status, 1);
}

TEST_F(Gating, GivesEachScheduleTheSameInput) {
  const std::string exec = "ptxrun exec --sanitize --schedules 3 -- ";
  EXPECT_EQ(run("seq 30000 >input; " + exec + "cmp - input <input && seq 30000 | " + exec + "cmp - input").status, 0);
  EXPECT_EQ(run("yes | " + exec + "head -n 1").out, "y\n");
}

TEST_F(Gating, ShowsTheOutputOfTheFirstScheduleThatFails) {
  const Finished finished =
      sanitize("sh -c 'echo $PTXRUN_SCHEDULE; test $PTXRUN_SCHEDULE -lt 7 || exit 9'", "--schedule 5 --schedules 4");
  EXPECT_EQ(finished.out, "5\n7\n");
  EXPECT_THAT(finished.err, HasSubstr("failed with --schedule 7"));
  EXPECT_EQ(finished.status, 9);
}

TEST_F(Gating, FailsIfAChildIsKilledInALaunch) {
  const Finished finished = sanitize("sh -c 'gated killed; true'");
  EXPECT_THAT(finished.err, HasSubstr("not checked: a process ended in the middle of a launch"));
  EXPECT_EQ(finished.status, 3);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_F(Gating, FailsIfTheSanitizerRunsOutOfMemory) {
  const Finished finished = sanitize("gated starved");
  EXPECT_THAT(finished.err, ContainsRegex("not fully checked\n.*out of memory"));
  EXPECT_EQ(finished.status, 3);
}
#endif

TEST_F(Gating, LetsAProgramAskForMoreMemoryThanThereIs) {
  const Finished finished = sanitize("gated too-large");
  EXPECT_EQ(finished.out + finished.err, "cudaErrorMemoryAllocation\n");
  EXPECT_EQ(finished.status, 0);
}

TEST_F(Gating, FailsIfAChildsKernelsCannotRun) {
  for (const std::string program : {"cubin", "static"}) {
    const Finished finished = sanitize("sh -c '\"$BIN/../tests/dropin/programs/" + program + "\"; true'");
    EXPECT_THAT(finished.err, HasSubstr("kernels did not run"));
    EXPECT_EQ(finished.status, 3);
  }
}

}  // namespace
}  // namespace ptxrun::testing
