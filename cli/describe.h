#pragma once

#include <string>
#include <string_view>

namespace CLI {
class App;
}

namespace ptxrun::cli {

/// The commands and their flags, as completion for "bash", "zsh" or "fish", or as a page for "man".
std::string describe_commands(const CLI::App& app, std::string_view kind);

}  // namespace ptxrun::cli
