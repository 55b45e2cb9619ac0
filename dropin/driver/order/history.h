// What recent operations did to each allocation, and the races between them.
#pragma once

#include <deque>

#include "dropin/driver/checks/call_site.h"
#include "dropin/driver/order/timeline.h"
#include "interp/sanitize/footprints/footprint.h"

namespace ptxrun::dropin {

/// A copy, a memset or the like; what a kernel did between two of the times when it let other work run; or an access by
/// the host while work was waiting.
struct WorkItem {
  std::string name = {};   ///< Of a kernel, a library's routine or PyTorch's operator.
  std::string place = {};  ///< Of the operator: the file and line of Python that called it.
  bool is_kernel = false;
  CallSite call = CallSite::current();
  CallSite launch = {};  ///< Of a kernel. In a graph it differs from `call`, which launched the graph.
  Venue venue = {};
  Stamp stamp = {};
  VectorClock before = {};
  std::vector<void*> frames = {};  ///< The stack of the host's access, innermost first.
};

struct AccessRecord {
  std::shared_ptr<const WorkItem> operation;
  sanitize::Footprint footprint;
  bool is_reported_to_host = false;
};

struct AllocationHistory {
  /// By chain, the oldest first.
  std::map<uint32_t, std::deque<AccessRecord>> chains;
  /// What records that were dropped for lack of room had released. Any flag in the allocation passes it on.
  VectorClock released;

  /// Visits the records that the clock does not cover, the latest of each chain first.
  void for_each_unordered(const VectorClock& clock, const auto& visit) {
    for (auto& [chain, records] : chains) {
      for (auto each = records.rbegin(); each != records.rend() && !clock.covers(each->operation->stamp); ++each)
        visit(*each);
    }
  }
};

/// Null if it has none.
AllocationHistory* history_of(CUdeviceptr allocation);

/// What an operation on the timeline learns through flags that other work has set.
VectorClock acquired_by(const Timeline& timeline, const std::vector<sanitize::Footprint>& footprints);
/// Whether they poll memory in which the host, or another process on its word, may have set a flag.
bool polls_host(const std::vector<sanitize::Footprint>& footprints);
/// Adds the operation to the timeline, reports its races, and keeps its footprints.
void commit(Timeline& timeline, WorkItem operation, std::vector<sanitize::Footprint> footprints);
void keep_record(AccessRecord record);
void drop_history(CUdeviceptr allocation);

}  // namespace ptxrun::dropin
