// Locations in a program's text. None of this needs a running kernel.
#pragma once

#include "debug/protocol.h"
#include "interp/ir/link.h"

namespace ptxrun::debug {

struct Line {
  std::string_view file;
  uint32_t number = 0;

  bool operator==(const Line&) const = default;
};

Line ptx_line(Frame frame);
/// The line that the instruction's `.loc` gives, if it has one.
std::optional<Line> source_line(Frame frame);
/// "k.ptx:12 (k.cu:5)"
std::string describe_lines(Frame frame);
/// "k.ptx:12 (k.cu:5): add.u32 a, b, c;"
std::string describe_instruction(Frame frame);

/// Whether a step of this granularity may stop at the instruction.
bool begins_step(Frame frame, Granularity granularity);

/// The demangled name, with no result type or parameters.
std::string plain_name(const ir::Function& function);
/// The demangled name, with its signature.
std::string full_name(const ir::Function& function);
std::vector<const ir::Function*> defined_functions(const ir::Program& program);

/// PTX files, and the source files that they name.
std::vector<std::string_view> files_of(const ir::Program& program);
/// The file whose path is `name`, or ends in it. Throws BadInput.
std::string_view file_named(const ir::Program& program, std::string_view name);
/// The instructions that LINE, +N, -N, FILE:LINE, FUNCTION, FILE:FUNCTION, LABEL or FUNCTION:LABEL stands for. The
/// first three count from `here`. Throws BadInput.
std::vector<Frame> resolve(const ir::Program& program, std::string_view location, Line here);
/// The functions, labels and files that a location can name.
std::vector<std::string> location_names(const ir::Program& program);

}  // namespace ptxrun::debug
