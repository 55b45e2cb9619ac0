// Tells people where a departure of the modeled compiler has changed a value.
#pragma once

#include <set>
#include <span>

#include "interp/ir/link.h"
#include "interp/launch/launch.h"
#include "interp/machine/departure_log.h"

namespace ptxrun {

// These come in the order of their files and lines.

/// The initializers that the compiler reads otherwise than the manual. They take effect when the program is loaded.
std::vector<DepartureNote> notes_on_initializers(const ir::Program& program, const isa::CompilerModel& compiler);
std::vector<DepartureNote> notes_in(const machine::DepartureLog& log, const isa::CompilerModel& compiler);

/// One line, without its ending.
std::string to_string(const DepartureNote& note);

/// Lets each place be mentioned once, however many launches pass it, and only so many places in all.
class DepartureNotices {
 public:
  /// The lines that are to be shown, without their endings.
  std::vector<std::string> lines_for(std::span<const DepartureNote> notes);

 private:
  std::set<std::string> places_;
};

}  // namespace ptxrun
