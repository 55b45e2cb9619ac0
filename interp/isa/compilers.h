// The releases of NVIDIA's compiler, and where each contradicts the manual. See docs/reference/compilers.md.
#pragma once

#include <optional>
#include <string>

#include "interp/isa/profile.h"

namespace ptxrun::isa {

/// As in "13.0".
std::string format_as(CompilerRelease release);
/// Reads "13.0", or a longer version such as "13.0.88" or "V13.0.88".
std::optional<CompilerRelease> parse_release(std::string_view text);

}  // namespace ptxrun::isa
