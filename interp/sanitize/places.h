// Where a report lies in the source, and which reports are of one bug.
#pragma once

#include "interp/sanitize/report.h"
#include "support/source_names.h"

namespace ptxrun::sanitize {

/// A line of source or of PTX, or else a place in a binary, which has no line.
struct SourcePlace {
  std::string file;
  uint32_t line = 0;

  /// From the like of "k.cu:12".
  static SourcePlace parse(std::string_view text);
  std::string text() const;
  auto operator<=>(const SourcePlace&) const = default;
};

/// The frames of a side in a kernel and of its callers, innermost first.
std::vector<SourceFrame> source_frames_of(const Report::Side& side);
/// Their lines, or the place of the host's call.
std::vector<SourcePlace> source_places_of(const Report::Side& side);
/// The place to show a user: the innermost line of their own source, or else the best that is known.
SourcePlace own_place_of(const Report::Side& side);

/// Equal for reports of one bug, whichever launch, module or process they come from.
std::string identity_of(const Report& report);

}  // namespace ptxrun::sanitize
