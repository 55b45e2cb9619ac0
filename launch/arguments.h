// The text of --arg. docs/launches.md gives its grammar.
#pragma once

#include <filesystem>
#include <functional>

#include "launch/launch.h"

namespace ptxrun {

struct ArgumentContext {
  std::filesystem::path folder;  ///< What @FILE is relative to.
  uint64_t seed = 0;
};

/// Adds one argument or binding, and any buffers it points to. Throws BadInput.
void add_argument(Launch& launch, std::string_view text, const ArgumentContext& context);

/// The same text with each @FILE replaced.
std::string with_files_renamed(std::string_view text, const std::function<std::string(std::string_view)>& rename);

}  // namespace ptxrun
