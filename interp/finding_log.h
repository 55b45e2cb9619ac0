#pragma once

#include <atomic>
#include <filesystem>
#include <set>

#include "interp/finding.h"

namespace ptxrun {
class MemoryFile;
}

namespace ptxrun::sanitize {

/// The findings of a run, with their counts. It is memory that all the run's processes map, so what a process has added
/// survives its death, and a repeat takes no room. Constructors throw CannotRunHere.
class FindingLog {
 public:
  /// For this process alone.
  FindingLog();
  /// Starts a log in this empty file.
  explicit FindingLog(const MemoryFile& file);
  /// Joins the log in a file that another process has started.
  explicit FindingLog(const std::filesystem::path& path);
  ~FindingLog();
  FindingLog(const FindingLog&) = delete;
  FindingLog& operator=(const FindingLog&) = delete;

  /// Adds the finding, and returns the text to print for it now. There is none for a repeat, for what is suppressed, or
  /// for the reports after the first `max_reports`, unless that is 0.
  std::string add(const Finding& finding, uint64_t max_reports);
  /// In the order found. A bug has an entry for each kernel in which it was met.
  std::vector<Finding> entries() const;

  /// The launches that have begun and not ended. What a process leaves here when it is killed was not checked.
  std::atomic<int64_t>& open_launches();

 private:
  struct Header;
  class Lock;

  void map(int descriptor, size_t size);
  void start();
  void index_new_entries();
  Header& header() const;

  std::byte* memory_ = nullptr;
  size_t size_ = 0;
  size_t indexed_end_ = 0;
  std::map<std::string, size_t> offsets_;
  std::set<std::string> shown_;  ///< The identities of the entries that are not suppressed.
};

}  // namespace ptxrun::sanitize
