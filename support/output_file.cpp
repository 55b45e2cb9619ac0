#include "support/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/errors.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

/// Renaming would replace a link and not its file. /dev/stdout is one, but its file is open and has to stay.
fs::path link_target(const fs::path& path) {
  const std::string absolute = fs::absolute(path);
  const bool is_open = absolute.starts_with("/dev/") || absolute.starts_with("/proc/");
  return fs::is_symlink(path) && fs::is_regular_file(path) && !is_open ? fs::canonical(path) : path;
}

/// The name is short, since the file's own name may be as long as a name can be.
fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".ptxrun-{}-{:x}.tmp", getpid(), fs::hash_value(path));
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : path_(link_target(path)) {
  constexpr int kFlags = O_WRONLY | O_CLOEXEC;
  constexpr mode_t kMode = 0666;
  struct stat old{};
  const bool exists = lstat(path_.c_str(), &old) == 0;
  is_in_place_ = exists && !S_ISREG(old.st_mode);
  if (!is_in_place_) descriptor_ = open(fs::absolute(path_).parent_path().c_str(), kFlags | O_TMPFILE, kMode);
  // Some file systems, NFS among them, have no unnamed files.
  if (descriptor_ < 0 && !is_in_place_) temporary_ = temporary_beside(path_);
  if (descriptor_ < 0)
    descriptor_ = open((is_in_place_ ? path_ : temporary_).c_str(), kFlags | O_CREAT | O_TRUNC, kMode);
  if (descriptor_ < 0) fail();
  if (exists && !is_in_place_) fchmod(descriptor_, old.st_mode & ALLPERMS);
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::fail() const {
  throw BadInput(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

void OutputFile::write(std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor_, content.data(), content.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) content.remove_prefix(static_cast<size_t>(written));
  }
}

bool OutputFile::commit_if_new(const fs::path& path) {
  const std::string self = temporary_.empty() ? fmt::format("/proc/self/fd/{}", descriptor_) : temporary_.string();
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno == EEXIST) return false;
  // A file system with no hard links can still rename.
  if (temporary_.empty()) fail();
  if (fs::exists(path)) return false;
  commit_as(path);
  return true;
}

void OutputFile::commit_as(const fs::path& path) {
  if (is_in_place_) return;
  if (temporary_.empty()) {
    if (commit_if_new(path)) return;
    // Only a rename replaces a file in one step, so it has another name between these two calls.
    const fs::path temporary = temporary_beside(path);
    unlink(temporary.c_str());
    if (!commit_if_new(temporary)) fail();
    temporary_ = temporary;
  } else if (close(dup(descriptor_)) != 0) {
    fail();  // NFS tells of a failed write only at a close.
  }
  if (std::rename(temporary_.c_str(), path.c_str()) != 0) fail();
  temporary_.clear();
}

bool is_temporary_file(const fs::path& path) {
  return path.filename().string().starts_with(".ptxrun-") && path.extension() == ".tmp";
}

void write_folder(const fs::path& folder, const FolderContents& files) {
  constexpr size_t kMostOpenFiles = 256;
  const fs::path whole = (fs::absolute(folder) / "").parent_path();
  const bool is_new = !fs::exists(whole);
  fs::create_directories(whole.parent_path());
  // Its name has no process id, so that the next run clears away one that a kill has left.
  const fs::path staging = whole.parent_path() / fmt::format(".ptxrun-{:x}.tmp", fs::hash_value(whole.filename()));
  if (is_new) fs::remove_all(staging);
  const fs::path target = is_new ? staging : folder;

  // Nothing has a name until all is written, which is the part that takes time.
  std::map<std::string, OutputFile> written;
  const auto commit = [&] {
    fs::create_directories(target);
    for (auto& [name, file] : written) file.commit_as(target / name);
    written.clear();
  };
  for (const auto& [name, content] : files) {
    if (written.size() == kMostOpenFiles) commit();
    written.try_emplace(name, is_new ? fs::path(staging.string() + name) : folder / name).first->second.write(content);
  }
  commit();
  if (is_new) fs::rename(staging, whole);
}

}  // namespace ptxrun
