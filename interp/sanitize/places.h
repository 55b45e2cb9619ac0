// Where a report lies in the source, and which reports are of one bug.
#pragma once

#include "interp/sanitize/report.h"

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

/// The source lines at which the instruction was inlined, innermost first.
std::vector<std::string> inlined_calls_of(const ir::Function& function, const ir::Instruction& instruction);
/// Those, and then the calls of its function, for as long as the kernel has only one call that it can have come by.
std::vector<std::string> callers_of(const machine::Site& site);

/// Whether a path is that of a header or library of CUDA, the system, Triton or Numba.
bool is_in_toolkit(std::string_view path);
/// The side's source line and its callers', innermost first.
std::vector<SourcePlace> source_places_of(const Report::Side& side);
/// The place to show a user: the innermost line of their own source, or else the best that is known.
SourcePlace own_place_of(const Report::Side& side);

/// A symbol as C++ names it, with no result, parameters or template arguments: "ns::scale".
std::string base_name(std::string_view symbol);
/// The same with its template arguments, if they are short.
std::string display_name(std::string_view symbol);

/// Equal for reports of one bug, whichever launch, module or process they come from.
std::string identity_of(const Report& report);

}  // namespace ptxrun::sanitize
