// Where the calling thread is in a Python program.
#pragma once

#include "support/source_frame.h"

namespace ptxrun::dropin {

/// The innermost frame outside Python's own library and the GPU frameworks, or else in code that PyTorch generated.
/// Equal frames are one object. Null if there is none, or unless the program is CPython 3.10 to 3.14 with a GIL.
const SourceFrame* users_python_frame();

}  // namespace ptxrun::dropin
