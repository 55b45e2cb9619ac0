#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/bytes.h"

namespace ptxrun {

/// Recognizes UTF-16 by its byte-order mark, or by the zero beside each of its first two characters.
bool is_utf16(std::string_view text);

/// "-" is standard input, which may be read again. Throws BadInput.
std::string read_file(const std::filesystem::path& path, size_t most = SIZE_MAX);
Bytes read_bytes(const std::filesystem::path& path, size_t most);
/// The same for PTX, which has at most 1 GiB.
std::string read_source_file(const std::filesystem::path& path);
/// The same for other text, less any byte-order mark and trailing NULs. UTF-16 is refused.
std::string read_text_file(const std::filesystem::path& path);
/// Converts UTF-8 or UTF-16 to UTF-8, less any byte-order mark and trailing NULs. Throws BadInput.
std::string decoded_text(std::string_view content);
/// If its lines end in carriage returns alone, as on the classic Mac OS, they get line feeds in their place.
void use_line_feeds(std::string& text);
/// Replaces the file only once the new one is complete. Throws BadInput.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Returns "PATH: REASON".
std::string describe_failure(const std::filesystem::filesystem_error& error);

/// The extension is in lower case, and has its dot.
std::string extension_of(const std::filesystem::path& path);

}  // namespace ptxrun
