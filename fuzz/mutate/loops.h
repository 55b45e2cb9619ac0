#pragma once

#include "fuzz/mutate/writer.h"

namespace ptxrun::mutate {

/// Writes a loop that runs its body at least once, and a few times at most. The body is given the counter, and the
/// label after the loop.
void write_loop(Writer& writer, const std::function<void(const std::string& counter, const std::string& exit)>& body);

}  // namespace ptxrun::mutate
