// A fixture for tests of the ptxrun command.
#pragma once

#include <gmock/gmock.h>

#include "tests/common/shell.h"

namespace ptxrun::testing {

class CommandTest : public ::testing::Test, public Scratch {
 protected:
  std::string output_of(const std::string& command) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, 0) << command << '\n' << finished.err;
    return finished.out;
  }

  void expect_failure(const std::string& command, int status, const std::string& message) const {
    const Finished finished = run(command);
    EXPECT_EQ(finished.status, status) << command;
    EXPECT_THAT(finished.out + finished.err, ::testing::HasSubstr(message)) << command;
  }
};

}  // namespace ptxrun::testing
