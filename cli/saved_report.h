// Reads a finding back from the saved output of diff, replay or reduce, of this release or an earlier one.
#pragma once

#include <filesystem>

#include "debug/finding.h"

namespace ptxrun::cli {

/// The first finding in a report.
struct SavedReport {
  std::string case_name = {};
  std::string text = {};        ///< The indented lines that diff prints under the case, whatever the report's format.
  bool is_unoptimized = false;  ///< The GPU was wrong only at level 0.
};

/// Reads text or JSON. Throws BadInput.
SavedReport read_report(const std::filesystem::path& file);
SavedReport report_in_readme(std::string_view text);
/// Where a report's text says that the GPU goes wrong.
debug::Finding finding_in(std::string_view text);

}  // namespace ptxrun::cli
