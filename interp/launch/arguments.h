// The text of --arg. docs/reference/launches.md gives its grammar.
#pragma once

#include <filesystem>
#include <functional>

#include "interp/launch/launch.h"

namespace ptxrun {

struct ArgumentContext {
  std::filesystem::path folder;  ///< What @FILE is relative to.
  uint64_t seed = 0;
};

/// Adds one argument or binding, and any buffers it points to. Throws BadInput.
void add_argument(Launch& launch, std::string_view text, const ArgumentContext& context);

/// What a buffer's contents begin with if they are a file's bytes, whatever its name.
constexpr std::string_view kRawFile = "raw@";

/// Each `FILE` or `FILE:NAME` that follows an @, as a view of the text.
std::vector<std::string_view> file_references_in(std::string_view text);
/// The same text with each @FILE replaced.
std::string with_files_renamed(std::string_view text, const std::function<std::string(std::string_view)>& rename);

}  // namespace ptxrun
