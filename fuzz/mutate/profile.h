// What a launch did on the interpreter, and which of that changed with other choices of what PTX leaves open.
#pragma once

#include <map>

#include "fuzz/mutate/range.h"
#include "gpu/verdict/dependence.h"

namespace ptxrun::mutate {

/// A range of the interpreter's own addresses.
struct Footprint {
  uintptr_t begin = UINTPTR_MAX;
  uintptr_t end = 0;

  bool is_empty() const { return begin >= end; }
};

struct InstructionProfile {
  bool is_reached = false;
  bool passes_guard = false;
  bool fails_guard = false;
  bool has_whole_warps = true;  ///< It was reached only by all 32 lanes of a warp together.
  Footprint loaded = {};
  Footprint stored = {};
  // These tell what the other runs changed.
  bool threads_vary = false;
  bool varies_with_schedule = false;
  bool varies_with_nans = false;
  bool varies_with_undefined = false;  ///< Addresses count as undefined.
};

struct FunctionProfile {
  std::vector<InstructionProfile> instructions;
  std::map<std::string, Range, std::less<>> registers;  ///< Those that something wrote.
};

struct LaunchProfile {
  Outcome outcome;
  Dependence dependence = {};
  uint32_t grid_depth = 0;  ///< What %nctaid.z holds.
  /// By the name of the file and of the function. A function that no thread can reach has none.
  std::map<std::pair<std::string, std::string>, FunctionProfile> functions = {};
};

/// Takes eight runs, or only one if that does not finish.
LaunchProfile profile_of(const Launch& launch, InterpreterOptions options);

}  // namespace ptxrun::mutate
