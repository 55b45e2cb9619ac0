// How a kernel comes to a function, as far as that can be told without running it.
#pragma once

#include "interp/ir/program.h"
#include "support/source_frame.h"

namespace ptxrun::ir {

struct Callers {
  /// The calls that every way to the function goes through, innermost first. Some in the toolkit may be left out.
  std::vector<SourceFrame> certain;
  /// The user's lines that can lead to a function of the toolkit, if there are several.
  std::vector<SourceFrame> possible;
};

Callers callers_of(const Function& function, const Function& kernel);

}  // namespace ptxrun::ir
