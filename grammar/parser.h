#pragma once

#include <span>

#include "grammar/diagnostics.h"
#include "grammar/source.h"
#include "grammar/syntax.h"

namespace ptxrun::syntax {

/// Parses a file. A statement with a syntax error is reported and left out.
Module parse(const Source& source, Diagnostics& diagnostics);
/// Parses a file as if it held only these parts of its text, which are in order and split no token or comment.
Module parse(const Source& source, std::span<const std::string_view> parts, Diagnostics& diagnostics);

/// Parses statements with no function around them.
std::vector<Statement> parse_statements(const Source& source, Diagnostics& diagnostics);

}  // namespace ptxrun::syntax
