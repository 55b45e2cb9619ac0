// A cubin's DWARF line tables. libdw cannot read them: it applies none of a cubin's relocations, so it sorts the rows
// of all functions together, and it counts NVIDIA's references to inlined calls from the start of the wrong sequence.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "support/elf.h"

namespace ptxrun::cubin {

struct LineRow {
  uint64_t address = 0;  ///< From the start of its function.
  uint32_t file = 1;     ///< From 1.
  uint32_t line = 1;
  uint32_t call = 0;    ///< In inlined code, the number of the call's row in this sequence.
  uint32_t callee = 0;  ///< In inlined code, where the function's name starts among this table's debug strings.
};

/// The rows of one function, by address. The last is the function's end.
struct LineSequence {
  uint32_t symbol = 0;  ///< Zero if a linker has dropped the function.
  std::vector<LineRow> rows;
};

struct LineTable {
  std::vector<std::string> files;  ///< As `.file` spelled them, with any escapes.
  std::vector<LineSequence> sequences;
};

/// The section has a table for each file that was linked. Throws BadInput if it is damaged, or of an unknown form.
std::vector<LineTable> line_tables_in(std::span<const elf::Section> sections, std::string_view name);

}  // namespace ptxrun::cubin
