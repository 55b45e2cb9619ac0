// Runs scripts in the debugger.
#pragma once

#include <gmock/gmock.h>

#include "tests/common/commands.h"

namespace ptxrun::testing {

class SessionTest : public CommandTest {
 protected:
  /// Each of `parts` must come after the one before it.
  std::string expect_output(const std::string& command, const std::vector<std::string>& parts, int status = 0) const {
    const Finished finished = run(command + " 2>&1");
    EXPECT_EQ(finished.status, status) << finished.out;
    size_t at = 0;
    for (const std::string& part : parts) {
      at = finished.out.find(part, at);
      EXPECT_NE(at, std::string::npos) << "no '" << part << "' at its place in:\n" << finished.out;
      if (at == std::string::npos) break;
      at += part.size();
    }
    return finished.out;
  }
  std::string expect(const std::string& launch, std::string_view commands, const std::vector<std::string>& parts,
                     int status = 0) const {
    write("script", commands);
    return expect_output("ptxrun debug " + launch + " --batch <script", parts, status);
  }
};

}  // namespace ptxrun::testing
