#include "support/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "support/errors.h"
#include "support/output_file.h"
#include "support/text.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

template <class Content>
Content read_stream(auto&& stream, const fs::path& path, size_t most) {
  Content content;
  std::error_code has_no_size;
  if (const uintmax_t size = fs::file_size(path, has_no_size); !has_no_size && size <= most) content.reserve(size);
  std::array<typename Content::value_type, size_t{1} << 16> chunk;
  while (stream.read(reinterpret_cast<char*>(chunk.data()), chunk.size()).gcount() > 0) {
    const auto size = static_cast<size_t>(stream.gcount());
    if (content.size() + size > most)
      throw BadInput(fmt::format("cannot read {}: it has more than {} GiB", path.string(), most >> 30));
    content.insert(content.end(), chunk.data(), chunk.data() + size);
  }
  if (!stream.eof()) throw BadInput(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  return content;
}

}  // namespace

bool is_utf16(std::string_view text) {
  const auto has_zeros_from = [&](size_t at) { return text[at] == 0 && text[at + 2] == 0 && text[1 - at] != 0; };
  return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
         (text.size() >= 4 && (has_zeros_from(0) || has_zeros_from(1)));
}

std::string read_file(const fs::path& path, size_t most) {
  if (path != "-") return read_stream<std::string>(std::ifstream(path, std::ios::binary), path, most);
  static const std::string kInput = read_stream<std::string>(std::cin, path, most);
  return kInput;
}

Bytes read_bytes(const fs::path& path, size_t most) {
  if (path != "-") return read_stream<Bytes>(std::ifstream(path, std::ios::binary), path, most);
  const std::string input = read_file(path, most);
  return {as_bytes(input).begin(), as_bytes(input).end()};
}

std::string read_source_file(const fs::path& path) { return read_file(path, size_t{1} << 30); }

std::string read_text_file(const fs::path& path) {
  const std::string text = read_source_file(path);
  if (is_utf16(text)) throw BadInput(fmt::format("{}: this file is UTF-16; save it as UTF-8 or ASCII", path.string()));
  return std::string(without_file_marks(text));
}

std::string decoded_text(std::string_view content) try {
  if (!is_utf16(content)) return std::string(without_file_marks(content));
  if (content.size() % 2 != 0) throw BadInput("it is not text: it begins as UTF-16, but has an odd number of bytes");
  std::u16string units(content.size() / 2, 0);
  std::memcpy(units.data(), content.data(), content.size());
  if (content[0] == '\xFE' || content[0] == 0) {
    for (char16_t& unit : units) unit = __builtin_bswap16(unit);
  }
  // A path is the standard library's only converter that is not deprecated.
  return std::string(without_file_marks(fs::path(units).native()));
} catch (const fs::filesystem_error&) {
  throw BadInput("it is not text: it begins as UTF-16, but does not go on so");
}

void use_line_feeds(std::string& text) {
  if (!contains(trim(without_file_marks(text)), "\n")) std::ranges::replace(text, '\r', '\n');
}

void write_file(const fs::path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

std::string describe_failure(const fs::filesystem_error& error) {
  return fmt::format("{}: {}", error.path1().string(), error.code().message());
}

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& each : extension) each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
  return extension;
}

}  // namespace ptxrun
