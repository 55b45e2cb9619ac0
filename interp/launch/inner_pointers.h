// A case's `pointers`: what lies inside buffers that only a device can fill in.
#pragma once

#include "interp/launch/argument_parser.h"

namespace ptxrun {

/// Each entry is `BUFFER+OFFSET=VALUE`, or `@FILE` with one of those on each line. Throws BadInput.
void add_inner_pointers(Launch& launch, ArgumentParser& parser, std::span<const std::string> entries,
                        const std::filesystem::path& folder);

}  // namespace ptxrun
