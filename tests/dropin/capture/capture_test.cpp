// `exec --capture` and `exec --debug`, on programs/forest.cu.
#include <gmock/gmock.h>

#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

class Capture : public ::testing::Test, public Scratch {
 protected:
  void SetUp() override {
    if (run("cp \"$BIN/../tests/dropin/programs/forest\" .").status != 0)
      GTEST_SKIP() << "there was no nvcc to build it";
  }

  std::string output_of(const std::string& command, int status = 0) const {
    const Finished finished = run("{ " + command + "\n} 2>&1");
    EXPECT_EQ(finished.status, status) << command << '\n' << finished.out;
    return finished.out;
  }
};

TEST_F(Capture, StoresCasesThatServeEveryCommand) {
  EXPECT_EQ(output_of("ptxrun exec --capture 'my cases' -- sh -c 'cd / && \"$SCRATCH/forest\"'"), "searched\n");
  EXPECT_EQ(output_of("rm forest && mv 'my cases' moved && cd moved && ls *.toml"),
            "0001-count_down.toml\n0002-count_down.toml\n0003-search.toml\n");
  // What the program itself expects: 4096, 1201, 1322 and 1343.
  EXPECT_EQ(output_of("ptxrun run moved/0003* --sanitize --print arg1"),
            "arg1 = [0x00001000, 0x000004b1, 0x0000052a, 0x0000053f]\n");
  EXPECT_THAT(output_of("ptxrun diff moved --driver \"$DROPIN\""), HasSubstr("3 of 3 agree"));
  EXPECT_THAT(output_of("BUG=replace BUG_OLD=popc BUG_NEW=clz ptxrun reduce moved/0003* --driver \"$BUGGY\""),
              HasSubstr("\n  popc.b32 r, r\n"));
  EXPECT_THAT(output_of("ptxrun debug moved/0003* --batch -ex 'break search' -ex run -ex 'print arg0_0'"),
              HasSubstr("{2, 10, 14}"));
}

TEST_F(Capture, TakesTheChosenLaunchesOfEachProcess) {
  output_of("ptxrun exec --capture c --kernel '^forest::count' --skip 1 -- sh -c './forest & ./forest; wait'");
  output_of("ptxrun exec --capture c --kernel 'down$|^search$' --skip 2 --launches 1 -- ./forest");
  output_of("ptxrun exec --capture c --launches 1 -- ./forest");
  EXPECT_EQ(output_of("head -qn1 c/*.toml | cut -d: -f1"),
            "# launch 2 of forest\n# launch 2 of forest\n# launch 3 of forest\n# launch 1 of forest\n");
}

TEST_F(Capture, KeepsAChosenCompiler) {
  output_of("ptxrun exec --capture c --launches 1 --compiler 12.8 -- ./forest");
  EXPECT_THAT(output_of("cat c/*.toml"), HasSubstr("\ncompiler = \"12.8\"\n"));
}

TEST_F(Capture, RefusesBadFlagsBeforeTheProgramStarts) {
  for (const auto& [flags, message] : {std::pair("--capture c --kernel '('", "not a regular expression"),
                                       {"--capture forest/c", "cannot make forest/c"},
                                       {"--capture ''", "needs a folder"},
                                       {"--skip 1", "for --capture or --debug"},
                                       {"--debug --launches -1", "--launches"},
                                       {"-ex run", "requires --debug"}})
    EXPECT_THAT(output_of(std::string("ptxrun exec ") + flags + " -- ./forest", 2), HasSubstr(message));
  EXPECT_EQ(output_of("ptxrun exec --debug -ex run echo -ex --skip -batch"), "-ex --skip -batch\n");
}

TEST_F(Capture, DebugsACopyAndThenRunsTheLaunch) {
  write("look", "print arg1[0] = 5\nprint arg0_0\n");
  const std::string shown = output_of(
      "mkdir tmp && TMPDIR=tmp ptxrun exec --debug --kernel search --batch -ex 'break search' -ex run -x look -- "
      "./forest && rmdir tmp");
  EXPECT_THAT(shown, HasSubstr("debugging launch 3 of forest: search<<<(1,1,1), (32,1,1)>>>"));
  EXPECT_THAT(shown, EndsWith("$1 = 5\n$2 = {2, 10, 14}\nsearched\n"));
}

TEST_F(Capture, SharesPipedCommandsAmongLaunches) {
  const std::string shown = output_of(R"(printf 'print 11\nquit\nprint 22\nquit\n' | ptxrun exec --debug -- ./forest)");
  EXPECT_THAT(shown, HasSubstr("$1 = 11"));
  EXPECT_THAT(shown, HasSubstr("$1 = 22"));
}

TEST_F(Capture, LeavesInterruptsToTheDebugger) {
  // A shell would have the program ignore them anyway, in the background.
  EXPECT_THAT(
      output_of("mkfifo keys && : >screen\n"
                "setsid env --default-signal=INT ptxrun exec --debug --launches 1 -- ./forest <keys >>screen &\n"
                "exec 3>keys\n"
                "until grep -q '(ptxrun)' screen || ! kill -0 $!; do sleep 0.02; done\n"
                "kill -INT -$! && echo quit >&3 && wait $! && cat screen"),
      EndsWith("searched\n"));
}

}  // namespace
}  // namespace ptxrun::testing
