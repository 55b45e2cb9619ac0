// The types in demangled names, which PTX has lost: it declares an `int` and a `float` alike, as .b32.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "interp/isa/type.h"

namespace ptxrun {

/// Where the parentheses at the end of a name begin, or the name's size if it does not end in any.
size_t parameter_list_in(std::string_view signature);
/// "float*" and "int" for "void f<4>(float*, int)".
std::vector<std::string> parameter_types_in(std::string_view signature);
/// "float" and "4" for "void f<float, 4>()".
std::vector<std::string> template_arguments_in(std::string_view signature);

/// The type of a number, or of the elements of one of CUDA's vectors. A const reference stands for its value.
std::optional<isa::Type> element_type_of(std::string_view source_type);

}  // namespace ptxrun
