#include <gmock/gmock.h>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

using KeepGoing = Sanitized;
using ::testing::HasSubstr;

TEST_F(KeepGoing, IsOffUnlessAskedFor) {
  const Finished finished = sanitize("gated overrun");
  EXPECT_EQ(finished.out, "cudaErrorIllegalAddress\n-1\n");
  EXPECT_EQ(finished.status, 1);
}

TEST_F(KeepGoing, ReadsZeroBeyondABufferAndFindsTheNextBug) {
  const Finished finished = sanitize("gated overrun races", "--keep-going");
  EXPECT_EQ(finished.out, "cudaSuccess\n0\n");
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("out of bounds: .*: race: .*summary: 2 findings"));
  EXPECT_EQ(finished.status, 1);
}

TEST_F(KeepGoing, FailsOnlyTheLaunchThatFaults) {
  const Finished finished = sanitize("gated assertion assertion", "--keep-going --leaks");
  EXPECT_EQ(finished.out, "cudaErrorAssert\ncudaSuccess\n7\ncudaErrorAssert\ncudaSuccess\n7\n");
  EXPECT_THAT(finished.err, ::testing::ContainsRegex("summary: 1 finding\n  assertion failed at .*, 2 times\n$"));
  EXPECT_EQ(finished.status, 1);
}

TEST_F(KeepGoing, EndsAWaitForAValueThatAFailedLaunchWasToWrite) {
  const Finished finished = sanitize("gated failed-writer", "--keep-going");
  EXPECT_EQ(finished.out, "cudaErrorAssert\n");
  EXPECT_EQ(finished.status, 1);
}

TEST_F(KeepGoing, ReportsAUseAfterFreeOnceWithItsMalloc) {
  const Finished finished = sanitize("gated use-after-free", "--keep-going");
  EXPECT_THAT(finished.err,
              ::testing::ContainsRegex(
                  "use_block.int... at .*free_block.int... at .*make_block.int... at .*summary: 1 finding"));
}

TEST_F(KeepGoing, LetsAFaultBeSuppressed) {
  write("known.toml", "[[suppress]]\nkernel = 'insist'\n");
  EXPECT_EQ(sanitize("gated assertion", "--suppressions known.toml").status, 1);
  EXPECT_EQ(sanitize("gated assertion", "--suppressions known.toml --keep-going").status, 0);
}

TEST_F(KeepGoing, NeedsTheSanitizer) {
  for (const std::string flag : {"--keep-going", "--leaks", "--schedules 2", "--sarif out"}) {
    const Finished finished = run("ptxrun exec " + flag + " -- true");
    EXPECT_EQ(finished.status, 2) << flag;
    EXPECT_THAT(finished.err, HasSubstr("requires --sanitize"));
  }
}

}  // namespace
}  // namespace ptxrun::testing
