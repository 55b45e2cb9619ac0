#pragma once

#include "interp/sanitize/races/access_history.h"
#include "interp/sanitize/races/semantics.h"

namespace ptxrun::sanitize {

/// Warps' accesses to one area, as they came. Adding one costs far less than a cell for each of its words.
class AccessLog {
 public:
  using Pattern = machine::AccessShape::Pattern;

  struct Entry {
    ShadowCell cell;      ///< With all the lanes of the first warp.
    size_t begin;         ///< The lowest offset in the area.
    uint32_t scatter;     ///< For kScattered, the index of its lanes' offsets.
    uint32_t used_bytes;  ///< As in Semantics.
    Pattern pattern;
    uint8_t size;
    uint8_t warps;  ///< A run goes on through the warps that follow.
    bool writes;

    size_t run_bytes() const { return size_t{warps} * kWarpSize * size; }
  };

  /// The access has a shape, which starts at `begin`.
  void add(const ShadowCell& cell, const WarpAccess& access, size_t begin, uint32_t used_bytes);
  void clear() {
    entries_.clear();
    scatters_.clear();
  }
  /// Drops the entries from the `first` on for which `keep` is false.
  void filter(size_t first, const auto& keep);
  /// Gives each word its cells, without a check, and leaves the log empty.
  void move_to(AccessHistory& reads, AccessHistory& writes);

  const std::vector<Entry>& entries() const { return entries_; }
  size_t bytes() const { return entries_.size() * sizeof(Entry) + scatters_.size() * sizeof(WarpCells<uint32_t>); }

  /// Calls `visit(thread, offset)` for each thread of an entry.
  void for_each_thread(const Entry& entry, const auto& visit) const {
    const uint32_t first = entry.cell.warp * kWarpSize;
    if (entry.pattern == Pattern::kRun) {
      for (uint32_t i = 0; i < entry.warps * kWarpSize; ++i) visit(first + i, entry.begin + size_t{i} * entry.size);
      return;
    }
    for (const uint32_t lane : SetBits(entry.cell.lanes))
      visit(first + lane, entry.begin + (entry.pattern == Pattern::kSame ? 0 : scatters_[entry.scatter][lane]));
  }

 private:
  std::vector<Entry> entries_;
  std::vector<WarpCells<uint32_t>> scatters_;
};

void AccessLog::filter(size_t first, const auto& keep) {
  size_t kept = first;
  std::optional<uint32_t> free_scatter;
  for (size_t i = first; i < entries_.size(); ++i) {
    Entry entry = entries_[i];
    if (entry.pattern == Pattern::kScattered && !free_scatter) free_scatter = entry.scatter;
    if (!keep(entry)) continue;
    if (entry.pattern == Pattern::kScattered && free_scatter) {
      scatters_[*free_scatter] = scatters_[entry.scatter];
      entry.scatter = (*free_scatter)++;
    }
    entries_[kept++] = entry;
  }
  entries_.resize(kept);
  if (free_scatter) scatters_.resize(*free_scatter);
}

}  // namespace ptxrun::sanitize
