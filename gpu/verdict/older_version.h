// Gives PTX to a compiler that is older than its `.version`. Most files use nothing that is so new.
#pragma once

#include "interp/launch/launch.h"

namespace ptxrun {

/// The "8.7" of "Unsupported .version 9.0; current version is '8.7'"; empty for any other message.
std::string newest_version_in(std::string_view rejection);

/// Makes the text's `.version` at most `newest`, unless that is empty. Returns whether it changed.
bool lower_version(std::string& text, const std::string& newest);
/// Does so for each file. It gives nothing if they need a later version.
std::optional<Launch> with_version_at_most(Launch launch, const std::string& newest);

}  // namespace ptxrun
