#include "dropin/capture/case_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "dropin/capture/kernel_names.h"
#include "launch/spelling.h"
#include "support/files.h"

namespace ptxrun::capture {
namespace {

namespace fs = std::filesystem;

std::string comment(std::string_view text) {
  std::string line = fmt::format("# {}", text);
  std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
  return line + '\n';
}

}  // namespace

CaseFolder::CaseFolder(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_ / "data", error);
  if (error) throw BadInput(fmt::format("cannot make {}: {}", (path_ / "data").string(), error.message()));
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    const std::string name = entry.path().filename();
    last_number_ = std::max<uint64_t>(last_number_, parse_number<uint32_t>(split_once(name, '-').first).value_or(0));
  }
}

fs::path CaseFolder::add(const Snapshot& snapshot, std::string_view title) {
  Case stored = spell(snapshot.launch, [&](const std::string& suggested, std::string_view content) {
    return store(content, fs::path(suggested).extension());
  });
  for (const PtxFile& file : snapshot.launch.files) stored.ptx.push_back(store(file.text, ".ptx"));
  std::string text = comment(title);
  for (const std::string& warning : snapshot.warnings) text += comment("warning: " + warning);
  fs::path path = claim_name(stored.kernel);
  write_file(path, text + to_toml(stored));
  return path;
}

std::string CaseFolder::store(std::string_view content, const fs::path& extension) const {
  std::string name = fmt::format("data/{:016x}{}", std::hash<std::string_view>()(content), extension.string());
  if (!fs::exists(path_ / name)) write_file(path_ / name, content);
  return name;
}

fs::path CaseFolder::claim_name(std::string_view kernel) {
  while (true) {
    fs::path path = path_ / fmt::format("{:04}-{}.toml", ++last_number_, short_name_of(kernel));
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno == EEXIST) continue;
    if (file < 0) throw BadInput(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
    close(file);
    return path;
  }
}

}  // namespace ptxrun::capture
