#pragma once

#include "interp/coverage/coverage.h"

namespace ptxrun::coverage {

/// A tracefile, as geninfo(1) describes it, that both lcov 1 and lcov 2 read.
std::string to_lcov(const Coverage& coverage);

/// How many there are, and how many of those ran.
struct Share {
  size_t found = 0;
  size_t hit = 0;
};
struct Totals {
  Share lines;
  Share branches;
  Share functions;
};
Totals totals_of(const Coverage& coverage);

}  // namespace ptxrun::coverage
