// Unwritten bytes across launches and copies.
#include <gmock/gmock.h>

#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

using UnwrittenBytes = Sanitized;

TEST_F(UnwrittenBytes, AreReportedWhereTheyAreUsedOrReachTheHost) {
  const std::vector<std::pair<std::string, std::string>> bugs = {
      {"device_copy",
       "an address depends on a buffer from cuMemAlloc .*copied while uninitialized.*cudaMalloc.*cudaMemcpy"},
      {"kernel_copy", "an address depends on offset 1020 of a buffer"},
      {"array_copy", "an address depends on a buffer"},
      {"graph", "an address depends on offset 64 of a buffer from a graph"},
      {"mapping", "an address depends on offset 1020 of a mapping"},
      {"heap", "an address depends on offset 4 of .*malloc by block"},
      {"unloaded_module", "a copy to the host reads offset 0 .*bump at .*red.global.add.u32"},
      {"sum", "a copy to the host reads offset 0 .*which was read while uninitialized"},
      {"final_result", "the final result at offset 0 .*atom"},
      {"half", "a copy to the host reads offset 512 .*which nothing has written.*cudaMemcpy.*cudaMalloc"},
      {"last_element", "a copy to the host reads offset 1020 "},
      {"last_byte", "a copy to the host reads offset 255 "},
      {"last_element_copied", "a copy to the host reads offset 1020 "},
      {"every_other", "a copy to the host reads offset 4 "},
      {"last_column", "a copy to the host reads offset 252 "},
      {"last_columns", "a copy to the host reads offset 384 "},
      {"no_else", "a copy to the host reads offset 0 "},
      {"last_structure", "a copy to the host reads offset 6116 "},
      {"field_of_miss", "a copy to the host reads offset 0 "},
      {"small_atomics", "a copy to the host reads offset 0 "},
      {"managed_input", "an address depends on offset 1020 of managed memory"},
      {"managed_sum", "the output at offset 0 of managed memory"},
      {"managed_output", "the output at offset 0 of managed memory"},
      {"managed_between_launches", "an address depends on offset 512 of managed memory"},
      {"managed_copy", "an address depends on managed memory"},
  };
  for (const std::string program : {"unwritten ", "unwritten_debug "}) {
    for (const auto& [name, report] : bugs) {
      const Finished finished = sanitize(program + name);
      EXPECT_EQ(finished.out, "cudaSuccess\n") << program << name;
      EXPECT_EQ(finished.status, 1) << program << name;
      EXPECT_THAT(finished.err, ContainsRegex("uninitialized value: " + report)) << program << name;
    }
  }
}

TEST_F(UnwrittenBytes, AreNoFindingInCorrectPrograms) {
  for (const std::string program : {"unwritten", "unwritten_debug"}) {
    const Finished finished = sanitize(program + " fine_");
    EXPECT_THAT(finished.out, HasSubstr("cudaSuccess")) << program;
    EXPECT_THAT(finished.out, ::testing::Not(HasSubstr("cudaError"))) << program;
    EXPECT_EQ(finished.err, "") << program;
    EXPECT_EQ(finished.status, 0) << program;
  }
}

}  // namespace
}  // namespace ptxrun::testing
