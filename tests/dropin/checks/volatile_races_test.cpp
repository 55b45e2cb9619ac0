#include <gmock/gmock.h>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

class VolatileRaces : public Sanitized, public ::testing::WithParamInterface<std::string> {};

TEST_P(VolatileRaces, AreNotFoundInCorrectKernels) {
  const Finished finished = sanitize(GetParam());
  EXPECT_EQ(finished.out, "cudaSuccess\n");
  EXPECT_EQ(finished.err, "");
  EXPECT_EQ(finished.status, 0);
}

TEST_P(VolatileRaces, AreFoundWithAHint) {
  for (const auto& [kernel, hint] : std::initializer_list<std::pair<const char*, const char*>>{
           {"warp_sum", "volatile does not synchronize: lanes of one warp also need a barrier, such as __syncwarp()"},
           {"block_maximum", "volatile does not synchronize"},
           {"grid_maximum", "race: write after write"},
           {"counter_cleared", "volatile does not synchronize"},
           {"total_read", "volatile does not synchronize"},
           {"message", "volatile does not synchronize: between blocks"},
           {"plain_message", "__threadfence() before it is set and after it is seen"},
           {"first_locker", "each needs __threadfence() after it takes the lock"},
           {"last_locker", "each needs __threadfence() before it releases the lock"},
           {"look_back", "volatile does not synchronize"},
           {"search", "volatile does not synchronize"},
           {"anything_changed", "race: write after write"},
           {"versioned_pair", "volatile does not synchronize"},
           {"swap_loop", "race: read after atomic update"},
           {"insertion", "race: atomic update after read"},
           {"own_byte", "race: atomic update after write"},
           {"own_half", "race: atomic update after write"},
       }) {
    const Finished finished = sanitize(GetParam() + " " + kernel);
    EXPECT_THAT(finished.err, ::testing::HasSubstr(hint)) << kernel;
    EXPECT_EQ(finished.status, 1) << kernel;
  }
}

INSTANTIATE_TEST_SUITE_P(Builds, VolatileRaces, ::testing::Values("volatile_races", "volatile_races_debug"));

}  // namespace
}  // namespace ptxrun::testing
