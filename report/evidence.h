// What the page shows of a verdict. It outlives the launch, and can pass between processes.
#pragma once

#include "gpu/verdict/judge.h"
#include "report/difference_map.h"
#include "report/side.h"

namespace ptxrun::report {

struct Evidence {
  std::vector<DifferenceMap> buffers = {};
  std::vector<Side> sides = {};  ///< Of the fault, the race or the first difference.
};

auto members_of(wire::Is<Evidence> auto& evidence) {
  auto& [buffers, sides] = evidence;
  return std::tie(buffers, sides);
}

/// The outcomes are those that were compared. A judgement's own may lack their buffers.
Evidence evidence_of(const Judgement& judgement, const Launch& launch, const Outcome& expected, const Outcome& actual);

/// Whether the verdict blames the kernel, and does not say where.
bool needs_sanitizer(const Judgement& judgement);
/// Runs the launch under the sanitizer, and returns the sides of its first report, if it has any.
std::vector<Side> sides_from_sanitizer(const Launch& launch, InterpreterOptions options);

}  // namespace ptxrun::report
