#pragma once

#include "fuzz/mutate/writer.h"

namespace ptxrun::mutate {

/// Adds code that computes something arbitrary from the writer's offers, and returns its results. It ends, writes only
/// new registers, and the manual gives every bit of its results. The writer must have no code yet.
std::vector<std::string> improvise(Writer& writer);

}  // namespace ptxrun::mutate
