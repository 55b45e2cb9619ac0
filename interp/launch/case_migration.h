// Before format 3, a case's `@FILE` was raw bytes unless it was a .npy file. These write `raw@FILE` where that is still
// meant.
#pragma once

#include "interp/launch/case.h"

namespace ptxrun {

/// Where the bytes are what the case was written for: a binary file under a name for text, as `--save` wrote it, or a
/// file for a buffer of single bytes. A case that states no format may be new, so numbers in such a file are numbers.
/// In one that does, float16 data that was given as bf16 becomes b16.
Case migrated(Case launch);

/// Everywhere, and with any .npy file's bits as bf16: the launch that a recording of that time holds the answers to.
Case as_read_before_format_3(Case launch);

}  // namespace ptxrun
