// From registers and memory back to the names that the source has for them.
#pragma once

#include "debug/inspect/thread_view.h"

namespace ptxrun::debug {

/// The variable that a register of the function holds at some time. Null if there is none.
const dwarf::SourceVariable* variable_in(const ir::Register& reg, const ir::Function& function, Symbols& symbols);
/// An expression for the memory, such as "tile[2][3]", "job.size" or "input[5]".
std::optional<std::string> source_expression_for(const ThreadView& view, const MemoryRange& range);

}  // namespace ptxrun::debug
