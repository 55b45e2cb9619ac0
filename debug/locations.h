// From what the user calls a place in a program to its instructions. None of this needs a running kernel.
#pragma once

#include "debug/line_table.h"
#include "interp/ir/link.h"

namespace ptxrun::debug {

/// Whether a step by instructions or by lines of PTX may stop at the instruction.
bool begins_step(Frame frame, Granularity granularity);

std::vector<const ir::Function*> defined_functions(const ir::Program& program);
/// PTX files, and the source files that they name.
std::vector<std::string_view> files_of(const ir::Program& program);
/// The file whose path is `name`, or ends in it. Throws BadInput.
std::string_view file_named(const ir::Program& program, std::string_view name);
/// The functions, labels and files that a location can name.
std::vector<std::string> location_names(const ir::Program& program);

/// Finds the instructions that a location stands for.
struct Resolver {
  const ir::Program& program;
  const LineTables& tables;
  const Places& places;
  /// Other launches have more of the source's functions, so a line with no code here may have some there.
  bool is_partial = false;

  /// Takes LINE, +N, -N, FILE:LINE, FUNCTION, FILE:FUNCTION, LABEL or FUNCTION:LABEL. The first three count from
  /// `here`. Throws BadInput.
  std::vector<Frame> resolve(std::string_view location, Line here) const;

 private:
  std::vector<Frame> at_line(Line wanted) const;
  std::vector<Frame> at_ptx_line(Line wanted) const;
  std::vector<Frame> at_source_line(Line wanted) const;
  bool is_in_same_function(uint32_t number, Frame next) const;
  std::vector<Frame> at_name(std::string_view scope, std::string_view name) const;
};

}  // namespace ptxrun::debug
