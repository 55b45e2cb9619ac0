#include "fuzz/symptom.h"

#include <fmt/format.h>

namespace ptxrun::fuzz {
namespace {

std::string symptom_of_failure(const Outcome& actual) {
  using enum Outcome::Status;
  const bool is_compiling = actual.stage == Outcome::Stage::kCompiling;
  switch (actual.status) {
    case kFinished: return std::string(kWrongCode);
    case kFaulted: return "fault";
    case kRejected: return "rejection";
    case kTimedOut: return is_compiling ? "compiler hang" : "kernel hang";
    case kCrashed: break;
  }
  return fmt::format("{} crash{}{}", is_compiling ? "compiler" : "driver", actual.crash_location.empty() ? "" : " in ",
                     actual.crash_location);
}

}  // namespace

std::string symptom_of(const Launch& launch, const Outcome& expected, const Outcome& actual) {
  const bool is_right = actual.finished() && (actual.buffers.empty() || compare(launch, expected, actual).agrees);
  return is_right ? "" : symptom_of_failure(actual);
}

std::string symptom_of(const Judgement& judgement) {
  return blames_the_driver(judgement.verdict) ? symptom_of_failure(judgement.actual) : "";
}

}  // namespace ptxrun::fuzz
