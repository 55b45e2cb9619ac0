#pragma once

#include "interp/launch/case.h"

namespace ptxrun::cli {

/// Before format 3, any scalar of the right size was passed as its bits. In a case that states such a format, this
/// rewrites each one that is not of its parameter's kind as `bN:BITS`, and says so on standard error.
void migrate_scalars(Case& stored, const std::filesystem::path& file);

}  // namespace ptxrun::cli
