#pragma once

#include "fuzz/mutate/writer.h"

namespace ptxrun::mutate {

/// Changes a word, a constant or a source of an instruction of exact arithmetic, so that it computes something else.
/// An idiom that is nearly one that the compiler knows tests the conditions of the compiler's rule. A new source may
/// add code to the writer. Returns false if nothing changed.
bool perturb(Writer& writer, Statement& instruction);

}  // namespace ptxrun::mutate
