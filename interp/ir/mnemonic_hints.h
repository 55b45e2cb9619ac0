#pragma once

#include <span>
#include <string_view>

#include "grammar/diagnostics.h"

namespace ptxrun::ir {

/// Says what is wrong with a mnemonic that matches no form. `whole` and `words` are views of the source.
SourceError explain_mismatch(std::string_view whole, std::span<const std::string_view> words);

}  // namespace ptxrun::ir
