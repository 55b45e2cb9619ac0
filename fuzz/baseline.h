// Decides whether a failure is a regression from the baseline. docs/guides/fuzzing.md gives the reasoning.
#pragma once

#include "fuzz/finding.h"
#include "fuzz/subject.h"

namespace ptxrun::fuzz {

struct BaselineVerdict {
  Standing standing = Standing::kNoBaseline;
  std::string doubt = {};

  bool operator==(const BaselineVerdict&) const = default;
};

/// The launch has failed under the subject, with this symptom.
BaselineVerdict compare_with_baseline(const Subject& subject, const Launch& launch, std::string_view symptom);

/// Whether one run under the subject's baseline is right.
bool passes_baseline(const Subject& subject, const Launch& launch);

/// Throws BadInput if the baseline rejects an empty kernel that the subject takes, since nothing could then fail.
void require_usable_baseline(const Subject& subject, const isa::Profile& gpu);

}  // namespace ptxrun::fuzz
