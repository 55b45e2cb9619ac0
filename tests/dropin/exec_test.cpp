// `ptxrun exec`, as a way to start any program.
#include <gmock/gmock.h>

#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using ::testing::HasSubstr;

/// It becomes the program, except under the sanitizer, where it stays to count findings.
class Exec : public ::testing::TestWithParam<std::string>, public Scratch {
 protected:
  static std::string exec() { return "ptxrun exec " + GetParam() + " -- "; }
};
INSTANTIATE_TEST_SUITE_P(Ways, Exec, ::testing::Values("", "--sanitize"));

TEST_P(Exec, PassesOnArgumentsStreamsAndStatus) {
  const Finished finished =
      run("echo in | " + exec() + R"(sh -c 'cat; printf "[%s]" "$@"; echo err >&2; exit 42' - '' 'a b' --json '$x')");
  EXPECT_EQ(finished.out, "in\n[][a b][--json][$x]");
  EXPECT_EQ(finished.err, "err\n");
  EXPECT_EQ(finished.status, 42);
}

TEST_P(Exec, EndsByTheSignalThatEndedTheProgram) {
  EXPECT_EQ(run(exec() + "sh -c 'kill -USR1 $$'; kill -l $?").out, "USR1\n");
}

TEST_P(Exec, PassesSignalsToTheProgram) {
  const Finished finished = run("mkfifo ready\n" + exec() +
                                "sh -c 'trap \"exit 7\" TERM; echo >ready; while sleep 0.02; do :; done' &\n"
                                "read line <ready; kill $!; wait $!");
  EXPECT_EQ(finished.status, 7);
}

TEST_P(Exec, KeepsTheUsersPythonPathInFront) {
  EXPECT_THAT(run("PYTHONPATH=src " + exec() + "printenv PYTHONPATH").out, ::testing::MatchesRegex("src:.*/python\n"));
}

TEST_P(Exec, NamesAProgramThatCannotStart) {
  write("notes", "");
  for (const std::string program : {"no-such-program", "./missing", "./notes"}) {
    const Finished finished = run(exec() + program);
    EXPECT_EQ(finished.status, 2) << program;
    EXPECT_THAT(finished.err, HasSubstr(program));
  }
}

TEST(ExecLibraries, ExportOnlyTheApi) {
  const Finished finished = Scratch().run(
      "nm -DP --defined-only \"$DROPIN\" \"${DROPIN%/*}\"/libcudart.so.1[23] | cut -d' ' -f1 >names &&"
      "grep -c -e '^cuInit$' -e '^cudaMalloc@' names && grep -vE "
      "'^(cu[A-Z]|(__)?cuda|ptxrun[A-Z]|libcudart.so.1[23]|/|$)' names");
  EXPECT_EQ(finished.out, "3\n");
}

TEST(ExecLibraries, LeaveRoomForLargeThreadLocals) {
  const Finished finished =
      Scratch().run("ptxrun exec -- env LD_PRELOAD=\"$BIN/../tests/common/liblarge_thread_local.so\" echo started");
  EXPECT_EQ(finished.out + finished.err, "started\n");
}

class ExecMistakes : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (run("cp \"$BIN/../tests/dropin/programs/mistakes\" .").status != 0)
      GTEST_SKIP() << "there was no nvcc to build it";
  }
};

TEST_F(ExecMistakes, FailARunThatSucceedsWithoutTheSanitizer) {
  for (const auto& [mistake, report] : {std::pair("race", "race"), {"unwritten", "uninitialized"}}) {
    EXPECT_EQ(run(std::string("ptxrun exec -- ./mistakes ") + mistake).status, 0);
    const Finished finished = run(std::string("ptxrun exec --sanitize -- sh -c './mistakes $0; true' ") + mistake);
    EXPECT_EQ(finished.status, 1);
    EXPECT_EQ(finished.out, "cudaSuccess\n");
    EXPECT_THAT(finished.err, HasSubstr(report));
  }
}

TEST_F(ExecMistakes, DoNotIncludeReadingWhatAnEarlierKernelWrote) {
  const Finished finished = run("ptxrun exec --sanitize -- ./mistakes none");
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.err, "");
}

TEST_F(ExecMistakes, ReachTheProgramAndTheUserIfTheyAreFaults) {
  const Finished finished = run("ptxrun exec -- ./mistakes overrun");
  EXPECT_EQ(finished.out, "cudaErrorIllegalAddress\n");
  EXPECT_THAT(finished.err, HasSubstr("0 bytes past the end of"));
}

}  // namespace
}  // namespace ptxrun::testing
