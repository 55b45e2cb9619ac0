#include "support/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

#include "support/errors.h"

namespace ptxrun {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  if (!file || fs::is_directory(path)) {
    throw BadInput(fmt::format("cannot read {}: {}", path.string(), std::strerror(file ? EISDIR : errno)));
  }
  std::ostringstream content;
  content << (path == "-" ? std::cin : file).rdbuf();
  return std::move(content).str();
}

void write_file(const fs::path& path, std::string_view content) {
  // Renaming over /dev/stdout or a pipe would replace it.
  const bool in_place = fs::is_symlink(path) || (fs::exists(path) && !fs::is_regular_file(path));
  const fs::path draft = in_place ? path : fs::path(fmt::format("{}.{}.tmp", path.string(), getpid()));
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (file && (in_place || std::rename(draft.c_str(), path.c_str()) == 0)) return;
  const std::string reason = std::strerror(errno);
  if (!in_place) std::remove(draft.c_str());
  throw BadInput(fmt::format("cannot write {}: {}", path.string(), reason));
}

}  // namespace ptxrun
