// Reads and writes buffers in the format that a file's extension names.
#pragma once

#include <filesystem>

#include "interp/launch/array.h"

namespace ptxrun {

ArrayFormat array_format_of(const std::filesystem::path& path);

/// The two parts of `FILE:NAME`, where the file can hold named arrays. Otherwise the first part is the whole.
std::pair<std::string_view, std::string_view> split_member(std::string_view reference);

/// Whether it has no control characters but those of layout.
bool is_text(std::string_view content);

// These throw BadInput.

Array read_array(const std::filesystem::path& path, const ArrayRequest& request);
/// The file's bytes, whatever its name.
Array read_raw_array(const std::filesystem::path& path, const ArrayRequest& request);

/// Throws unless write_arrays() knows the format, and the format can hold so many arrays.
void check_writable(const std::filesystem::path& path, size_t arrays);
void write_arrays(const std::filesystem::path& path, std::span<const ArrayView> arrays);

}  // namespace ptxrun
