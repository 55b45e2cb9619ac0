// The places on a line where threads go one way or another, which lcov calls branches.
#pragma once

#include "interp/coverage/executions.h"

namespace ptxrun::coverage {

struct Decision {
  // These two tell it from the line's other decisions, in any copy of the line.
  uint32_t column = 0;
  uint32_t ordinal = 0;
  std::vector<uint64_t> outcomes;  ///< The threads that went each way.
};

class Decisions {
 public:
  Decisions(const CountedFlow& flow, const Scopes& scopes, const Optimizations& optimizations,
            const Executions& executions)
      : flow_(flow), scopes_(scopes), optimizations_(optimizations), executions_(executions) {}

  std::vector<Decision> on(uint32_t line) const;

 private:
  bool decides(uint32_t instruction, const SourceHints& hints) const;
  /// Whether `next` starts the line's decisions over, when the ones so far go from `first` to `last`.
  bool begins_copy(uint32_t line, uint32_t first, uint32_t last, uint32_t next) const;
  /// Whether two decisions compare alike, as an unrolled loop's copies of one do.
  bool compare_alike(uint32_t a, uint32_t b) const;
  std::vector<uint64_t> outcomes_of(uint32_t instruction, uint32_t line) const;
  /// The number of the first line that a thread comes to, where the lines above this one count as last.
  uint64_t line_after(uint32_t line, uint32_t block) const;

  const CountedFlow& flow_;
  const Scopes& scopes_;
  const Optimizations& optimizations_;
  const Executions& executions_;
};

}  // namespace ptxrun::coverage
