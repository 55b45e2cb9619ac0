// Numbers in expressions, as C or PTX writes them.
#pragma once

#include "debug/inspect/syntax.h"

namespace ptxrun::debug {

Node literal(isa::Type type, Uint128 bits, Value::Origin origin = Value::Origin::kTyped);
/// Throws BadInput.
Node number_literal(std::string_view text);

}  // namespace ptxrun::debug
