#pragma once

#include "interp/interpreter.h"

namespace ptxrun::crosscheck {

/// The linear indexes of the clusters to run in place of a grid that would take more than a second or so: the first,
/// the last, and others at random. It is empty if the whole grid should run, as it must if its blocks can tell in which
/// order they ran. A block with no cluster counts as one.
std::vector<uint64_t> choose_sample(const Launch& launch, const std::shared_ptr<const ir::Program>& program,
                                    InterpreterOptions options);

}  // namespace ptxrun::crosscheck
