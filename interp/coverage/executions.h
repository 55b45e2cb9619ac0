// How many times threads executed a line or an inlined call.
//
// A line's instructions may lie in several blocks, and between those of other lines. So each edge of the flow carries
// the threads that have begun the line already, and a thread that comes to one of its instructions without being among
// those begins an execution. Going round a loop makes it forget.
#pragma once

#include <functional>

#include "interp/coverage/optimizations.h"

namespace ptxrun::coverage {

class Executions {
 public:
  Executions(const CountedFlow& flow, const Scopes& scopes, const Optimizations& optimizations)
      : flow_(flow), scopes_(scopes), optimizations_(optimizations) {}

  uint64_t of(uint32_t scope) const;

  /// A `for` or `while` whose test the optimizer has copied to the bottom of the loop.
  struct LoopTest {
    std::vector<uint32_t> loops;  ///< Unrolling makes several.
    uint64_t tests = 0;
    uint64_t iterations = 0;
  };
  /// Nothing unless the line has one.
  std::optional<LoopTest> loop_test_on(uint32_t line) const;

 private:
  using Instructions = std::vector<uint32_t>;

  /// What makes a thread's next instruction of a scope begin another execution.
  struct Boundaries {
    std::function<bool(const CountedFlow::Loop&)> is_loop;
    std::function<bool(uint32_t)> is_instruction = {};
  };

  /// Counts the executions that reach any of `marks`, which are in the order of the flow.
  uint64_t follow(const Instructions& marks, const Boundaries& boundaries) const;
  /// False for a loop that lies within one execution, because it is in a function that the scope has inlined.
  bool repeats(uint32_t scope, const CountedFlow::Loop& loop) const;
  /// The innermost loop around the instruction that repeats the scope, or kNone.
  uint32_t loop_around(uint32_t scope, uint32_t instruction) const;
  /// How many such loops are around it.
  uint32_t depth_of(uint32_t scope, uint32_t instruction) const;
  Boundaries loops_of(uint32_t scope) const;

  uint64_t in_optimized_code(uint32_t scope) const;
  /// Those of its instructions that are most likely to run when the source says.
  Instructions marks_of(uint32_t scope) const;
  void drop_hoisted(uint32_t scope, Instructions& marks) const;
  uint64_t in_unrolled_loop(uint32_t scope, const Instructions& marks, uint32_t copies) const;
  uint64_t in_straight_copies(uint32_t scope, const Instructions& marks) const;
  /// Gives the share of `count` that needed the results of speculated marks.
  uint64_t without_speculation(uint64_t count, const Instructions& marks) const;
  /// What the lines at the top of an unrolled loop tell of the iterations that were left over.
  uint64_t iterations_left_over(uint32_t line, uint32_t loop) const;

  const CountedFlow& flow_;
  const Scopes& scopes_;
  const Optimizations& optimizations_;
};

}  // namespace ptxrun::coverage
