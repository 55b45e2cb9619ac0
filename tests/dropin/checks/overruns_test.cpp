// Indexes that run from one array into the next, in code as nvcc writes it.
#include <gmock/gmock.h>

#include "support/text.h"
#include "tests/common/sanitized.h"

namespace ptxrun::testing {
namespace {

class Overruns : public Sanitized {
 protected:
  /// The first line of each report of this kind.
  std::vector<std::string> overruns_in(const std::string& command) const {
    const Finished finished = sanitize(command);
    EXPECT_EQ(finished.out, "cudaSuccess\n");
    EXPECT_EQ(finished.status, 1);
    std::vector<std::string> found;
    for (const std::string_view line : split(finished.err, '\n')) {
      if (contains(line, ": out of bounds: ") && !line.starts_with(' ')) found.emplace_back(line);
    }
    return found;
  }

  static auto are_those_of_the_program(const std::string& in_local_arrays, const std::string& in_callee) {
    using ::testing::HasSubstr;
    return ::testing::ElementsAre(
        HasSubstr("write of 4 bytes at offset 128 of shared variable 'front' (128 bytes), which reaches offset 0 of "
                  "shared variable 'back'"),
        HasSubstr("read of 4 bytes at offset -4 of shared variable 'back' (128 bytes), which reaches offset 124 of "
                  "shared variable 'front'"),
        HasSubstr("atomic update of 4 bytes at offset 32 of shared variable 'bins' (32 bytes), which reaches offset 0 "
                  "of dynamic shared memory"),
        HasSubstr("read of 4 bytes at offset 128 of shared variable 'ping'"),
        HasSubstr("write of 4 bytes at offset 128 of shared variable 'stage'"),
        HasSubstr(
            "offset 32 of constant variable 'low' (32 bytes), which reaches offset 0 of constant variable 'high'"),
        HasSubstr(in_local_arrays), HasSubstr(in_callee),
        HasSubstr("read of 4 bytes at offset 128 of shared variable 'rows'"));
  }
};

TEST_F(Overruns, AreFoundInOptimizedCode) {
  EXPECT_THAT(overruns_in("overruns 1"),
              are_those_of_the_program("offset 32 of the local variable at", "offset 16 of the local variable at"));
}

TEST_F(Overruns, NameLocalVariablesWithDebugInformation) {
  EXPECT_THAT(overruns_in("overruns_debug 1"),
              are_those_of_the_program(
                  "offset 32 of local variable 'left' (32 bytes), which reaches offset 0 of local variable 'right'",
                  "offset 16 of local variable 'first' (16 bytes), which reaches offset 0 of local variable 'second'"));
}

TEST_F(Overruns, AreNotSeenInTheCorrectProgram) {
  for (const char* command : {"overruns 0", "overruns_debug 0"}) {
    const Finished finished = sanitize(command);
    EXPECT_EQ(finished.out, "cudaSuccess\n");
    EXPECT_EQ(finished.status, 0) << finished.err;
  }
}

}  // namespace
}  // namespace ptxrun::testing
