// The context in which expressions are evaluated. Nothing in this layer runs or faults the kernel. A user's mistake
// throws BadInput.
#pragma once

#include <map>
#include <span>

#include "debug/inspect/value.h"
#include "interp/launch/launch.h"
#include "interp/machine/block.h"

namespace ptxrun::debug {

class TensorLog;

/// The names that hold for a whole debugging session.
struct Symbols {
  const ir::Program* program = nullptr;
  std::span<const Buffer> buffers = {};                      ///< The launch's, for their names and types.
  std::vector<Value> history = {};                           ///< `$1` and on.
  std::map<std::string, Value, std::less<>> variables = {};  ///< `$name`
  const TensorLog* tensor_log = nullptr;
};

/// A stopped machine, as one frame of one thread sees it.
struct ThreadView {
  Symbols* symbols = nullptr;
  machine::Grid* grid = nullptr;
  machine::Block* block = nullptr;  ///< Null unless the block is resident. Global memory is visible without it.
  uint32_t thread = 0;
  /// Where the thread is, or one of the calls that led there. It has no activation once the thread has exited.
  machine::Position position = {};
  /// How many of the inlined calls at that position the view is outside of. With 0, it is in the innermost.
  uint32_t inlined = 0;

  /// These are null without an activation.
  const ir::Function* function() const {
    return position.activation != nullptr ? position.activation->code->function : nullptr;
  }
  const ir::Instruction* instruction() const {
    return position.activation != nullptr ? position.op().instruction : nullptr;
  }
  uint32_t warp() const { return thread / kWarpSize; }
  uint32_t lane() const { return thread % kWarpSize; }
};

}  // namespace ptxrun::debug
