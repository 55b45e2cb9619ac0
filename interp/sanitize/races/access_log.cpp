#include "interp/sanitize/races/access_log.h"

namespace ptxrun::sanitize {
namespace {

void add_cell(AccessHistory& history, size_t index, const ShadowCell& cell) {
  AccessHistory::Word& word = history[index];
  if (word.latest.lanes != 0 && word.latest.differs_only_in_lanes(cell)) {
    word.latest.lanes |= cell.lanes;
  } else {
    history.add(word, cell);
  }
}

/// False unless the run fills lines that have no cell yet, so that it takes one cell for each.
bool add_as_lines(AccessHistory& history, const AccessLog::Entry& run) {
  if (run.pattern != AccessLog::Pattern::kRun || run.begin % kLineBytes != 0 || run.size % kWordBytes != 0 ||
      run.used_bytes != kAllBytes)
    return false;
  const size_t first = run.begin / kLineBytes;
  const size_t count = run.run_bytes() / kLineBytes;
  for (size_t i = 0; i < count; ++i) {
    if (history.line(first + i).is_split() || history.line(first + i).whole.lanes != 0) return false;
  }
  const uint32_t lanes_per_line = kLineBytes / run.size;
  for (uint32_t i = 0; i < count; ++i) {
    ShadowCell& cell = history.line(first + i).whole = run.cell;
    cell.warp += i * lanes_per_line / kWarpSize;
    cell.lanes = static_cast<Lanes>(low_bits(lanes_per_line)) << i * lanes_per_line % kWarpSize;
  }
  return true;
}

}  // namespace

void AccessLog::add(const ShadowCell& cell, const WarpAccess& access, size_t begin, uint32_t used_bytes) {
  const Pattern pattern = access.shape.pattern;
  if (pattern == Pattern::kRun && !entries_.empty()) {
    Entry& last = entries_.back();
    if (last.pattern == pattern && last.begin + last.run_bytes() == begin && last.cell.warp + last.warps == cell.warp &&
        last.cell.site == cell.site && last.cell.time == cell.time && last.cell.agent == cell.agent) {
      ++last.warps;
      return;
    }
  }
  entries_.push_back({cell, begin, static_cast<uint32_t>(scatters_.size()), used_bytes, pattern,
                      static_cast<uint8_t>(access.size), 1, access.direction != Direction::kRead});
  if (pattern == Pattern::kScattered) std::copy_n(access.shape.offsets, kWarpSize, scatters_.emplace_back().begin());
}

void AccessLog::move_to(AccessHistory& reads, AccessHistory& writes) {
  for (const Entry& entry : entries_) {
    AccessHistory& history = entry.writes ? writes : reads;
    if (add_as_lines(history, entry)) continue;
    for_each_thread(entry, [&](uint32_t thread, size_t offset) {
      ShadowCell cell = entry.cell;
      cell.warp = thread / kWarpSize;
      cell.lanes = lane_bit(thread);
      uint32_t used = entry.used_bytes;
      for (const size_t end = offset + entry.size; offset < end;) {
        const size_t count = std::min(end - offset, kWordBytes - offset % kWordBytes);
        cell.bytes = (used & ((1U << count) - 1)) << offset % kWordBytes;
        used = std::rotr(used, static_cast<int>(count));
        // A write is logged only after accesses that it follows.
        if (entry.writes && count == kWordBytes) history.clear(history[offset / kWordBytes]);
        if (cell.bytes != 0) add_cell(history, offset / kWordBytes, cell);
        offset += count;
      }
    });
  }
  clear();
}

}  // namespace ptxrun::sanitize
