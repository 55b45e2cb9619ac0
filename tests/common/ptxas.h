#pragma once

#include <gtest/gtest.h>

#include "interp/launch/launch.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {

/// Checks nothing on a machine that has no ptxas.
inline void expect_ptxas_to_accept(const Launch& launch) {
  const Scratch scratch;
  if (scratch.run("ptxas --version").status != 0) return;
  for (const PtxFile& file : launch.files) {
    scratch.write("k.ptx", file.text);
    const Finished compiled = scratch.run("ptxas -O0 -c -arch sm_90a k.ptx");
    EXPECT_EQ(compiled.status, 0) << compiled.err;
  }
}

}  // namespace ptxrun::testing
