// The `print` command.
#pragma once

#include "debug/inspect/expression.h"
#include "debug/inspect/format.h"

namespace ptxrun::debug {

/// For `print` and `display`: the text after "$1 = ", in any layout. A grid or a matrix begins with a newline.
std::string show(const ThreadView& view, std::string_view expression, const Format& how);
/// All of `print ARGUMENTS` but assignments: "$1 = 42", which joins the history; or a grid, or matrices.
/// It ends in a newline.
std::string print(const ThreadView& view, std::string_view arguments);
/// For `finish`, from the function's last instruction: a whole line for each result, which joins the history.
std::string print_results(const ThreadView& view);
/// For `whatis`, and with `is_defined` for `ptype`. The text is an expression or a type.
std::string describe_type(const ThreadView& view, const std::string& text, bool is_defined);

}  // namespace ptxrun::debug
