#pragma once

#include "fuzz/mutate/writer.h"

namespace ptxrun::mutate {

/// Adds code that computes something arbitrary from the writer's offers, and returns its results. It ends, writes only
/// new registers, and the manual gives every bit of its results. The writer must have no code yet.
std::vector<std::string> improvise(Writer& writer);

/// Writes a loop that runs its body at least once, and a few times at most. The body is given the counter, and the
/// label after the loop.
void write_loop(Writer& writer, const std::function<void(const std::string& counter, const std::string& exit)>& body);

}  // namespace ptxrun::mutate
