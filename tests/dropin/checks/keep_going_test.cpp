#include <gmock/gmock.h>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

using KeepGoing = Sanitized;

TEST_F(KeepGoing, IsOffUnlessAskedFor) {
  const Finished finished = sanitize("mistakes overrun");
  EXPECT_EQ(finished.out, "cudaErrorIllegalAddress\n");
  EXPECT_EQ(finished.status, 1);
}

}  // namespace
}  // namespace ptxrun::testing
