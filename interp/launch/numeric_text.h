// Single numbers in text files, as NumPy, pandas and spreadsheets write and read them.
#pragma once

#include "interp/launch/values.h"

namespace ptxrun {

/// Whether it is a number of some type.
bool is_numeric(std::string_view text);
/// As parse_value(), but an integer may be written like `3.000e+00`, and a number that the type would turn into an
/// infinity or take for bits is refused.
Uint128 parse_numeric(isa::Type type, std::string_view text);
/// What parse_numeric() reads back exactly, but for a NaN's payload. A float never looks like an integer.
std::string format_numeric(isa::Type type, Uint128 bits);

}  // namespace ptxrun
