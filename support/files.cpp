#include "support/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {

namespace {

namespace fs = std::filesystem;

std::string read_stream(std::istream& stream, const fs::path& path, size_t most) {
  std::string content;
  std::array<char, size_t{1} << 16> chunk;
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    const auto size = static_cast<size_t>(stream.gcount());
    if (content.size() + size > most)
      throw BadInput(fmt::format("cannot read {}: it has more than {} GiB", path.string(), most >> 30));
    content.append(chunk.data(), size);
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
  if (path == "-") {
    static const std::string kInput = read_stream(std::cin, path, most);
    return kInput;
  }
  std::ifstream file(path, std::ios::binary);
  return read_stream(file, path, most);
}

std::string read_source_file(const fs::path& path) { return read_file(path, size_t{1} << 30); }

std::string read_text_file(const fs::path& path) {
  const std::string text = read_source_file(path);
  if (is_utf16(text)) throw BadInput(fmt::format("{}: this file is UTF-16; save it as UTF-8 or ASCII", path.string()));
  return std::string(without_file_marks(text));
}

void write_file(const fs::path& path, std::string_view content) {
  // Renaming would replace a link and not its file. /dev/stdout is one, but its file is open and has to stay.
  if (fs::is_symlink(path) && fs::is_regular_file(path) && !fs::absolute(path).string().starts_with("/dev/") &&
      !fs::absolute(path).string().starts_with("/proc/"))
    return write_file(fs::canonical(path), content);
  const bool in_place = fs::is_symlink(path) || (fs::exists(path) && !fs::is_regular_file(path));
  const fs::path draft = in_place ? path : fs::path(fmt::format("{}.{}.tmp", path.string(), getpid()));
  std::ofstream file(draft, std::ios::binary);
  std::error_code is_new;
  if (const auto old = fs::status(path, is_new); !in_place && !is_new)
    fs::permissions(draft, old.permissions(), is_new);
  file << content;
  file.close();
  if (file && (in_place || std::rename(draft.c_str(), path.c_str()) == 0)) return;
  const std::string reason = std::strerror(errno);
  if (!in_place) std::remove(draft.c_str());
  throw BadInput(fmt::format("cannot write {}: {}", path.string(), reason));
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
