#pragma once

#include "fuzz/mutate/writer.h"

namespace ptxrun::mutate {

/// Adds code that no thread may ever run, since it overwrites live registers. It may end with a jump to anywhere.
void write_dead_code(Writer& writer);

}  // namespace ptxrun::mutate
