// Plain words for the syntax errors that people really make.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "grammar/diagnostics.h"

namespace ptxrun::syntax {

/// Recognizes files that are mistaken for PTX: cubins, fatbins, CUDA source, UTF-16.
std::optional<SourceError> explain_foreign_file(std::string_view text);

/// For a label outside functions and sections.
SourceError explain_stray_label(std::string_view text, std::string_view name);

/// `before` is the statement up to `culprit`; `expected` has the grammar's names of the tokens that could follow it.
SourceError explain_unexpected(std::string_view before, std::string_view culprit,
                               const std::vector<std::string>& expected);

}  // namespace ptxrun::syntax
