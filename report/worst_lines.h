#pragma once

#include "report/listing.h"

namespace ptxrun::report {

/// For each measure, the lines that have most of it, summed over the kernels. A line of PTX stands in where there is
/// no line of source.
Json worst_lines_of(std::span<const Listing> kernels, const SourceFiles& files);

}  // namespace ptxrun::report
