// Files that hold a part of a command line.
#pragma once

#include <string_view>

#include "dropin/builds/commands.h"

namespace ptxrun::builds {

/// Splits at white space, except within quotes or after a backslash.
Words split_words(std::string_view text);
/// The words of a file. One that cannot be read has none, and is left for the tool to report.
Words words_in_file(std::string_view path);
/// Replaces each @FILE with the words in it, as GCC and LLVM do.
Words expand_response_files(const Words& words);
/// Returns the path of a file with this content, which this process can read after an exec.
std::string make_inherited_file(std::string_view content);
/// Returns @FILE for such a file of these words.
std::string make_response_file(const Words& words);

}  // namespace ptxrun::builds
