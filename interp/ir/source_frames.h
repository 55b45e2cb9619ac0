// From an instruction to the source that it was compiled from.
#pragma once

#include "interp/ir/program.h"
#include "support/source_frame.h"

namespace ptxrun::ir {

/// The instruction's own line, and then the calls by which it was inlined, innermost first. The last is in `function`.
/// A frame to which the compiler gave no line is left out, so the result may be empty.
std::vector<SourceFrame> source_frames_of(const Function& function, const Instruction& instruction);
/// The same, but an instruction that has no frames takes those of the nearest that has some.
std::vector<SourceFrame> nearest_source_frames(const Function& function, const Instruction& instruction);

}  // namespace ptxrun::ir
