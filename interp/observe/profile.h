// What a run's kernels did, summed over all their launches in all its processes.
#pragma once

#include <string>
#include <vector>

#include "interp/observe/statistics.h"
#include "support/dim3.h"
#include "support/source_frame.h"

namespace ptxrun::ir {
class Program;
struct Function;
}  // namespace ptxrun::ir

namespace ptxrun::observe {

/// One warp's accesses to one state space, in one instruction.
struct Request {
  enum class Space : uint8_t { kGlobal, kShared };
  enum class Kind : uint8_t { kRead, kWrite, kAtomic };
  struct Access {
    uint32_t lane = 0;
    uint32_t size = 0;
    uint64_t address = 0;  ///< In the request's space.
  };

  Space space = Space::kGlobal;
  Kind kind = Kind::kRead;
  Dim3 block = {};
  uint32_t warp = 0;
  /// By lane. A lane that takes no part has none, and one of a matrix instruction may have several.
  std::vector<Access> accesses = {};
  // Sectors of 32 bytes in global memory, or wavefronts in shared memory.
  uint32_t cost = 0;
  uint32_t ideal_cost = 0;
  /// The banks serve the lanes in groups of this many, from lane 0 on. Only lanes of one group can conflict, and unless
  /// the request is atomic, those that want the same word do not.
  uint32_t lanes_per_group = 32;
};

struct InstructionProfile {
  uint32_t ptx_line = 0;
  std::string text;                 ///< On one line, with single spaces.
  std::vector<SourceFrame> frames;  ///< Innermost first; empty where there is no `.loc`.
  Counts counts;
  /// For each space that it has used, the first of the requests that were furthest above their ideal cost.
  std::vector<Request> worst_requests;
};

struct FunctionProfile {
  std::string symbol;
  std::string ptx_file;  ///< A path, or a name that starts with '<'.
  uint32_t first_ptx_line = 0;
  std::string ptx;                               ///< Its whole lines in that file, from `first_ptx_line` on.
  std::vector<InstructionProfile> instructions;  ///< In order, with those that never ran.
};

struct KernelProfile {
  struct Shape {
    Dim3 grid;
    Dim3 block;
    uint32_t dynamic_shared_bytes = 0;
    uint64_t launches = 0;
  };

  std::string symbol;
  uint64_t launches = 0;
  std::vector<Shape> shapes;  ///< The most frequent first. Only a few are kept, so they may not add up to `launches`.
  Counts totals;
  /// The entry, and then the functions that it can call. One of the toolkit's is here once for each of the user's calls
  /// that led to it, and its instructions' frames then end with those of that call.
  std::vector<FunctionProfile> functions;
};

struct Profile {
  /// Those that were launched, by falling warp instructions. Two have one symbol where their PTX differs.
  std::vector<KernelProfile> kernels;
};

/// For a kernel that has not run.
KernelProfile blank_profile_of(const ir::Program& program, const ir::Function& entry);

}  // namespace ptxrun::observe
