// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "interp/isa/type.h"
#include "support/bytes.h"

namespace ptxrun {

bool is_npy(std::string_view content);
/// The elements in C order and little-endian, whatever the file's. Throws BadInput unless they are of `type`.
Bytes decode_npy(std::string_view content, isa::Type type);
/// One dimension. Types that NumPy lacks are stored as unsigned integers.
std::string encode_npy(std::span<const std::byte> data, isa::Type type);

}  // namespace ptxrun
