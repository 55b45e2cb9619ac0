// The words for how a program failed. Journals and lists of known bugs store them, so they must not change.
#pragma once

#include "gpu/verdict/judge.h"

namespace ptxrun::fuzz {

constexpr std::string_view kWrongCode = "wrong code";
constexpr std::string_view kOnlyTogether = "failure only in a module with others";

// Each is empty if nothing failed.

/// Allows no difference. An outcome with no buffers is of a compilation alone.
std::string symptom_of(const Launch& launch, const Outcome& expected, const Outcome& actual);
/// Only what the judge blames on the driver is a failure.
std::string symptom_of(const Judgement& judgement);

}  // namespace ptxrun::fuzz
