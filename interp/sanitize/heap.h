// The record of the blocks from malloc, and reports of leaks.
#pragma once

#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

/// It may outlive launches and their modules.
struct HeapBlocks {
  /// A thread's malloc or free.
  struct Event {
    std::shared_ptr<const Report::Side> place;  ///< Shared by a launch's events at one instruction.
    Dim3 block;
    Dim3 thread;

    Report::Side side(std::string role) const;
  };
  struct Allocation {
    uint64_t size = 0;
    Event malloc;
    Event free = {};
  };

  std::map<uint64_t, Allocation> live;  ///< By address, which is also the order of allocation.
  std::map<uint64_t, Allocation> freed;
};

/// Sums up what was never freed, with a report for each place that allocated it.
class Leaks {
 public:
  /// `noun` is the like of "block".
  void add(Report::Side allocation, std::string_view noun, uint64_t bytes);
  void add(const HeapBlocks::Allocation& block);
  std::vector<Report> reports() const;

 private:
  struct Total {
    Report report;
    std::string_view noun;
    uint64_t bytes = 0;
  };

  size_t index_for(Report::Side allocation, std::string_view noun);

  std::vector<Total> totals_;
  std::map<std::string, size_t> by_identity_;
  std::map<const Report::Side*, size_t> by_malloc_;
};

}  // namespace ptxrun::sanitize
