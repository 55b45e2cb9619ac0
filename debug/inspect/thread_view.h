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
class VariableLocations;

/// The names that hold for a whole debugging session.
struct Symbols {
  const ir::Program* program = nullptr;
  std::span<const Buffer> buffers = {};                      ///< The launch's, for their names and types.
  std::vector<Value> history = {};                           ///< `$1` and on.
  std::map<std::string, Value, std::less<>> variables = {};  ///< `$name`
  const TensorLog* tensor_log = nullptr;
  /// What has been worked out about the source's variables.
  std::map<std::pair<const dwarf::SourceVariable*, const ir::Function*>, std::shared_ptr<const VariableLocations>>
      locations = {};
};

/// The place in the program that decides what names stand for.
struct NameContext {
  const ir::Function* function = nullptr;
  const ir::Instruction* instruction = nullptr;  ///< Null in a thread that has exited.
  uint32_t inlined = 0;                          ///< As in a ThreadView.

  auto operator<=>(const NameContext&) const = default;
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
  /// If it is set, names mean what they do at this instruction of the function, wherever the thread is.
  const ir::Instruction* names_at = nullptr;

  /// These are null without an activation.
  const ir::Function* function() const {
    return position.activation != nullptr ? position.activation->code->function : nullptr;
  }
  const ir::Instruction* instruction() const {
    return position.activation != nullptr ? position.op().instruction : nullptr;
  }
  /// A thread that has exited still knows the kernel's variables.
  NameContext names() const {
    if (position.activation == nullptr) return {grid->config.kernel.entry().function};
    return {function(), names_at != nullptr ? names_at : instruction(), inlined};
  }
  uint32_t warp() const { return thread / kWarpSize; }
  uint32_t lane() const { return thread % kWarpSize; }
};

}  // namespace ptxrun::debug
