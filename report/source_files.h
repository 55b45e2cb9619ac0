#pragma once

#include <unordered_map>

#include "report/page_data.h"

namespace ptxrun::report {

/// Numbers the source files that a page names, and keeps the text of those that it can show.
class SourceFiles {
 public:
  /// All the spellings of one path have one number.
  size_t number_of(const std::string& path);
  /// For a file that has lines of a kernel. Of others, a page has at most an excerpt.
  void include_text_of(size_t number) { files_[number].has_text = true; }
  const std::string& path_of(size_t number) const { return files_[number].path; }

  Json to_json(PageData& data) const;

 private:
  struct File {
    std::string path;
    bool has_text = false;
  };

  std::vector<File> files_;
  std::unordered_map<std::string, size_t> by_spelling_;
  std::unordered_map<std::string, size_t> by_short_path_;
};

}  // namespace ptxrun::report
