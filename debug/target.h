#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "interp/interpreter.h"
#include "interp/ir/link.h"

namespace ptxrun::debug {

/// A launch to debug.
struct Target {
  std::shared_ptr<const ir::Program> program;
  std::span<const Buffer> buffers;  ///< For their names and types.
  /// Runs a kernel of `program` with these observers. It is called only in forks, which exit before it returns.
  /// Throws BadInput or CannotRunHere.
  std::function<void(const std::vector<machine::Observer*>&)> run;
};

/// The launch must outlive the result. Throws InvalidPtx.
Target target_for(const Launch& launch, InterpreterOptions options);

}  // namespace ptxrun::debug
