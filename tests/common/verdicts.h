// `ptxrun diff` against a driver with a chosen bug.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/common/kernels.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {

/// The environment in which $BUGGY compiles one text as another.
inline std::string replacing(const std::string& from, const std::string& to, const std::string& levels = "4") {
  return "BUG=replace BUG_OLD='" + from + "' BUG_NEW='" + to + "' BUG_LEVELS=" + levels;
}

class VerdictTest : public ::testing::Test, public Scratch {
 protected:
  /// Each thread stores r0 after `body`, which starts on line 7.
  void kernel(const std::string& body, std::string_view declarations = "") const {
    write("k.ptx", kernel_with(body + "\nmad.wide.u32 d0, t, 4, out; st.global.b32 [d0], r0;", declarations));
  }

  Finished diff(const std::string& bug, const std::string& flags = "") const {
    return run(bug + " ptxrun diff --driver \"$BUGGY\" " + launch + ' ' + flags);
  }

  nlohmann::json judged(const std::string& bug, const std::string& flags = "") const {
    const Finished finished = diff(bug, flags + " --json");
    EXPECT_LT(finished.status, 2) << finished.err;
    return nlohmann::json::parse(finished.out)["cases"][0];
  }

  std::string summary(const std::string& bug, const std::string& flags = "") const {
    return judged(bug, flags + " --no-watch")["summary"];
  }

  std::string launch = "k.ptx --block 4 --arg 'out=u32[8]'";
};

}  // namespace ptxrun::testing
