// ptxas blanks each `.loc`, `.file` and line of debug data in the copy of the PTX that it leaves in a cubin.
#pragma once

#include "interp/launch/inputs/source_map.h"

namespace ptxrun::cubin {

/// One file's PTX, with line feeds, and the name of the section that it came from. That is empty if it shared one.
struct PtxCopy {
  std::string_view section;
  std::string text;
};

/// Writes back the `.loc` and `.file` directives that the line tables vouch for; other instructions get line 0. No line
/// of the text moves. `copies` are all of the cubin's, in order. With damaged tables, they stay as they are.
void recover_source_lines(std::span<PtxCopy> copies, std::span<const elf::Section> sections);

}  // namespace ptxrun::cubin
