#pragma once

#include <string>

#include "debug/inspect/thread_view.h"

namespace ptxrun::debug {

/// With `\n` and `\t` as in C. Any other character after a backslash stands for itself.
std::string unescaped(std::string_view text);
/// For gdb's `printf "FORMAT", EXPRESSION...`. Throws BadInput.
std::string formatted(const ThreadView& view, std::string_view arguments);

}  // namespace ptxrun::debug
