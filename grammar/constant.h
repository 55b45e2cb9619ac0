// Literals and operators of constant expressions, by the rules of PTX ISA section 4.5.
// `where` and `op` are views of the source; failures throw SourceError.
#pragma once

#include <string_view>

#include "grammar/syntax.h"

namespace ptxrun::syntax {

Constant integer_literal(std::string_view text);
/// Decimal, `0f` or `0d`.
Constant float_literal(std::string_view text);

/// `op` is a unary operator or the type of a cast.
Constant apply(std::string_view op, Constant value);
Constant apply(std::string_view op, Constant left, Constant right);
Constant choose(std::string_view where, Constant condition, Constant if_true, Constant if_false);

}  // namespace ptxrun::syntax
