// NumPy's .npy files.
#pragma once

#include "interp/launch/array.h"

namespace ptxrun {

bool is_npy(std::string_view content);
/// Throws BadInput unless the elements are of `type`.
Array decode_npy(Bytes data, isa::Type type);
/// What goes before the data. Types that NumPy lacks are stored as unsigned integers.
std::string npy_header(const ArrayView& array);

}  // namespace ptxrun
