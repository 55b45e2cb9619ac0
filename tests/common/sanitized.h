#pragma once

#include <gtest/gtest.h>

#include "tests/common/shell.h"

namespace ptxrun::testing {

/// For tests that run the programs of tests/dropin/programs under the sanitizer.
class Sanitized : public ::testing::Test, public Scratch {
 protected:
  /// `command` starts with the name of a program.
  Finished sanitize(const std::string& command, const std::string& flags = "") const {
    return run("PATH=\"$BIN/../tests/dropin/programs:$PATH\" ptxrun exec --sanitize " + flags + " -- " + command);
  }

  void SetUp() override {
    if (run("command -v nvcc").status != 0) GTEST_SKIP() << "there was no nvcc to build the programs";
  }
};

}  // namespace ptxrun::testing
