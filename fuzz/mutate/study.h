// All that mutations need to know of an original. Each mutation leaves every one of the original's registers with the
// value that it had, between any two of the original's statements. So these facts hold however many have been made.
#pragma once

#include <deque>
#include <stdexcept>

#include "fuzz/mutate/range.h"
#include "fuzz/mutate/statements.h"
#include "interp/interpreter.h"

namespace ptxrun::mutate {

/// A scalar register that new code may read. It has a defined value, and no asynchronous work uses it.
struct Value {
  std::string name;
  uint32_t bits = 0;
  std::optional<Range> range = {};  ///< Only if it holds the same values on every GPU.
};

/// What is known at one statement.
struct Place {
  enum class Guard : uint8_t { kUnknown, kAlwaysTrue, kAlwaysFalse };

  bool is_dead = false;          ///< No thread reaches it, on any GPU.
  bool is_open = true;           ///< Code may go before it, since no carry or argument of a call is on its way.
  bool is_fixed = false;         ///< It names a register that asynchronous work uses.
  bool has_whole_warps = false;  ///< All the lanes of a warp reach it equally often, and can wait for each other.
  Guard guard = Guard::kUnknown;
  uint32_t dominator = UINT32_MAX;
  std::vector<const Value*> values = {};  ///< Those that it reads or writes, which therefore have a value after it.
};

struct FunctionStudy {
  size_t module = 0;
  size_t item = 0;
  isa::Target target = {};
  std::map<std::string, Value, std::less<>> values = {};
  std::vector<Place> places = {};        ///< One for each statement, and one for the end.
  std::vector<std::string> labels = {};  ///< Those that a branch can name from anywhere in the function.
};

/// A statement of a studied function.
struct Spot {
  size_t function = 0;
  uint32_t index = 0;
};

struct Study {
  Launch launch;  ///< With no files.
  /// Its roundings are pinned, and it has only the functions that the kernel uses. Its launch has no buffers.
  reduce::EditableProgram program = {};
  std::deque<FunctionStudy> functions = {};
  std::vector<Spot> live = {};  ///< The instructions that ran.
  std::vector<Spot> dead = {};
  uint32_t grid_depth = 1;  ///< What %nctaid.z holds.

  bool sees_convergence = false;  ///< If so, new code must not diverge.
  bool has_aligned = false;       ///< If so, new branches must leave the joins of the old ones where they are.
  bool counts_registers = false;  ///< It has `setmaxnreg`, which calls would disable.

  const Function& source(size_t function) const {
    return std::get<Function>(program.modules[functions[function].module].items[functions[function].item]);
  }
};

/// The launch cannot be mutated, and the message says why.
struct Unusable : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Throws Unusable, and whatever the interpreter does for a launch that cannot start.
std::unique_ptr<Study> study(Launch launch, InterpreterOptions options);

}  // namespace ptxrun::mutate
