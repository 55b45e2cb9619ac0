// Writing files so that a failure or a kill leaves the old file or the new one, and nothing else.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace ptxrun {

/// A file that has no name until it is complete. A pipe or a device is written in place. Its functions throw BadInput.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view content);
  /// Replaces any file at its path.
  void commit() { commit_as(path_); }
  /// `path` must be on the same file system.
  void commit_as(const std::filesystem::path& path);
  /// Returns false if `path` is taken. The file may then be committed elsewhere.
  bool commit_if_new(const std::filesystem::path& path);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;  ///< Its name until it is committed, if it needs one.
  int descriptor_ = -1;
  bool is_in_place_ = false;
};

/// Whether this is what a kill may leave of an OutputFile, on a file system that has no unnamed files.
bool is_temporary_file(const std::filesystem::path& path);

/// The contents of files, by their names.
using FolderContents = std::map<std::string, std::string>;

/// A new folder appears with all of its files at once. In one that exists, they replace files of the same
/// names. Throws BadInput.
void write_folder(const std::filesystem::path& folder, const FolderContents& files);

}  // namespace ptxrun
