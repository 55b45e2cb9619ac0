#pragma once

#include "gpu/verdict/first_difference.h"
#include "interp/sanitize/report.h"
#include "support/wire.h"

namespace ptxrun::report {

/// A place that a finding involves: an access of a race, a call by the host, or the first instruction that differs.
struct Side {
  std::string role = {};
  std::string actor = {};  ///< Such as "block (0,0,0), thread (1,0,0) of scale".
  // The user's own line of source. The line is 0 if there is none, and the file may then be a place in a binary.
  std::string file = {};
  uint32_t line = 0;
  // These are empty for the host.
  std::string kernel = {};
  std::string ptx_file = {};
  uint32_t ptx_line = 0;
  std::string instruction = {};

  std::vector<std::string> notes = {};  ///< Its callers and the like, a line for each.
};

auto members_of(wire::Is<Side> auto& side) {
  auto& [role, actor, file, line, kernel, ptx_file, ptx_line, instruction, notes] = side;
  return std::tie(role, actor, file, line, kernel, ptx_file, ptx_line, instruction, notes);
}

std::vector<Side> sides_of(const sanitize::Report& report);
/// There is one if it names an instruction.
std::vector<Side> sides_of(const FirstDifference& difference, const std::string& kernel);

}  // namespace ptxrun::report
