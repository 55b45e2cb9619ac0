#include <gmock/gmock.h>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

using Leaks = Sanitized;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

TEST_F(Leaks, AreReportedOnlyOnRequest) {
  const Finished finished = sanitize("gated leaks");
  EXPECT_EQ(finished.err, "");
  EXPECT_EQ(finished.status, 0);
}

TEST_F(Leaks, AreGroupedByTheCallThatAllocated) {
  const Finished finished = sanitize("gated leaks", "--leaks");
  EXPECT_EQ(finished.status, 1);
  for (const auto& [size, call] : {std::pair("3 allocations, of 300", "cudaMalloc"),
                                   {"1 allocation of 101", "cudaMalloc"},
                                   {"1 allocation of 102", "cudaMallocManaged"},
                                   {"1 allocation of 103", "cudaHostAlloc"},
                                   {"1 allocation of 104", "cudaMallocAsync"},
                                   {"1 allocation of 1536", "cudaMallocPitch"},
                                   {"1 array of 512", "cudaMallocArray"},
                                   {"1 allocation of 2097152", "cuMemCreate"}}) {
    EXPECT_THAT(finished.err, ContainsRegex(std::string(size) + " bytes[^\n]*\n  allocation\n    " + call +
                                            " at [^\n]*, in allocate_each_kind\n"));
  }
  EXPECT_THAT(finished.err, ContainsRegex("3 blocks, of 72 bytes in all[^\n]*\n[^\n]*\n    make_block.int... at"));
  EXPECT_THAT(finished.err, HasSubstr("summary: 9 findings\n"));
}

TEST_F(Leaks, DoNotIncludeWhatAStaticDestructorFreesOrAForkInherits) {
  const Finished finished = sanitize("gated frees fork", "--leaks");
  EXPECT_THAT(finished.err, ::testing::Not(HasSubstr("leak")));
  EXPECT_EQ(finished.status, 0);
}

TEST_F(Leaks, IncludeWhatAResetThrowsAway) {
  const std::string text = sanitize("gated leaks reset", "--leaks").err;
  EXPECT_THAT(text, HasSubstr("1 allocation of 256 bytes"));
  EXPECT_THAT(text, ContainsRegex("in make_block, 3 times\n"));
  EXPECT_THAT(text, HasSubstr("summary: 10 findings\n"));
}

TEST_F(Leaks, AreNotBlamedOnAProgramWhoseContextHasFailed) {
  EXPECT_THAT(sanitize("gated overrun", "--leaks").err, HasSubstr("summary: 1 finding\n  out of bounds"));
}

}  // namespace
}  // namespace ptxrun::testing
