// Before format 3, a case's `@FILE` was raw bytes unless it was a .npy file. These write `raw@FILE` where that is still
// meant.
#pragma once

#include "interp/launch/case.h"

namespace ptxrun {

/// Migrates only where the case was written for the bytes: a binary file under a name for text, as `--save` wrote it,
/// or a file for a buffer of single bytes. A case that states no format may be new, so numbers in such a file stay
/// numbers. In one that states a format, float16 data that was given as bf16 becomes b16.
Case migrated(Case launch);

/// Migrates every file, and takes any .npy file's bits for bf16. Recordings of that time hold this launch's outcome.
Case as_read_before_format_3(Case launch);

}  // namespace ptxrun
