#include "report/evidence.h"

#include "interp/finding.h"
#include "interp/sanitize/sanitizer.h"

namespace ptxrun::report {

Evidence evidence_of(const Judgement& judgement, const Launch& launch, const Outcome& expected, const Outcome& actual) {
  Evidence evidence;
  for (const BufferDifference& difference : judgement.comparison.buffers) {
    const Buffer& buffer = *difference.buffer;
    evidence.buffers.push_back(
        map_differences(buffer, *result_for(buffer, launch, expected), *result_for(buffer, launch, actual)));
  }
  if (judgement.first_difference) evidence.sides = sides_of(*judgement.first_difference, launch.kernel);
  if (judgement.expected.fault) evidence.sides = sides_of(sanitize::finding_of(*judgement.expected.fault).report);
  return evidence;
}

bool needs_sanitizer(const Judgement& judgement) {
  return (judgement.verdict == Verdict::kDependsOnSchedule || judgement.verdict == Verdict::kUndefined) &&
         !judgement.expected.fault;
}

std::vector<Side> sides_from_sanitizer(const Launch& launch, InterpreterOptions options) {
  sanitize::Sanitizer sanitizer({.ends_program = false});
  options.observers = sanitizer.observers();
  Interpreter(options).run(launch);
  return sanitizer.reports.all().empty() ? std::vector<Side>() : sides_of(sanitizer.reports.all().front());
}

}  // namespace ptxrun::report
