// The policy of the generator: which features a program has, and in what measure.
#pragma once

#include <vector>

#include "fuzz/generate/random.h"
#include "interp/isa/target.h"

namespace ptxrun::fuzz {

class Builder;

/// A kind of statement.
struct Feature {
  enum Need : uint8_t {
    kKernel = 1U << 0,      ///< It uses buffers or shared memory, which only the kernel has.
    kConverged = 1U << 1,   ///< Every thread of the block gets here, the same number of times.
    kNesting = 1U << 2,     ///< It holds other statements.
    kConvention = 1U << 3,  ///< It needs the ABI, which a function with several results turns off.
    kWarpgroup = 1U << 4,   ///< It needs a block of 128 threads.
    kCluster = 1U << 5,     ///< It needs a cluster of two blocks.
  };

  void (*write)(Builder&);
  uint32_t per_mille;  ///< The share of programs that have it.
  uint32_t weight;     ///< How often those programs choose it.
  uint8_t needs = 0;
  std::string_view targets = {};  ///< Those that have it, as the form table writes a requirement; all if empty.
  bool is_direct_call = false;
};

/// Each program has few features and leans on a few forms. That brings instructions together which an even mixture of
/// everything would seldom put side by side.
struct Mix {
  Mix(Random& random, const isa::Target& target);

  std::vector<Feature> features;
  uint32_t statements;
  uint32_t threads;
  uint32_t blocks;
  bool has_cluster = false;
  bool has_several_results;
  /// Some bugs show nearly every time, and would hide others or crash workers. Few programs may trigger them.
  bool provokes_known_bugs;
  uint64_t favourites_seed;  ///< Chooses the favourite forms of each selection.
  uint32_t favourites;

  // These are probabilities, in percent.
  uint32_t constant_operands;
  uint32_t fresh_operands;
  uint32_t uniform_inputs;
  uint32_t guards;
  uint32_t vector_registers;
  uint32_t odd_operands;  ///< Operands that ptxas takes and compilers seldom write, such as constant expressions.
};

}  // namespace ptxrun::fuzz
