// Fast paths for atomics, most of which meet only others like them. Once a word holds updates that no later access can
// be ordered after, further ones need neither a check nor a cell.
#include "interp/sanitize/races/conflicts.h"

namespace ptxrun::sanitize {

namespace {

/// Whether another warp has updated the word since the same barrier. A write has no other use for the bit.
bool is_crowded(const ShadowCell& update) { return update.is_stale != 0; }

}  // namespace

bool ConflictChecker::is_like_update(const ShadowCell& earlier) const {
  if (earlier.agent != cell_.agent && semantics_.scope != Scope::kDevice) return false;
  if (earlier.site == cell_.site) return true;
  const Semantics& other = order_.semantics_at(earlier.site);
  return other.has(Effect::kAtomic) && other.scope == semantics_.scope && !other.is_mbarrier && !other.is_partial &&
         other.queue == Queue::kNone;
}

inline bool ConflictChecker::update_word(AreaHistory& history, size_t word, bool is_private) {
  AccessHistory::Word& writes = history.writes[word];
  ShadowCell& latest = writes.latest;
  const bool is_own = latest.lanes != 0 && latest.agent == cell_.agent && latest.time >= block_.barrier_time();
  if (is_own && is_crowded(latest) && !semantics_.observes && is_like_update(latest)) return true;
  const auto is_recent = [&](const ShadowCell& earlier) { return !is_behind_barrier(earlier); };
  if (AccessHistory::Word* const reads = history.reads.find(word);
      reads != nullptr && history.reads.any(*reads, is_recent))
    return false;
  if (latest.lanes == 0 || (is_private && writes.older == 0 && is_behind_barrier(latest))) {
    latest = cell_;
    return true;
  }
  const auto may_race = [&](const ShadowCell& write) { return is_recent(write) && !is_like_update(write); };
  if (!is_like_update(latest) || history.writes.any(writes, may_race)) return false;
  if (semantics_.observes) {
    if (writes.older != 0 || !cell_.covers(latest)) return false;
    latest = cell_;
  } else if (latest.differs_only_in_lanes(cell_)) {
    latest.lanes |= cell_.lanes;
  } else {
    if (!is_own || latest.warp == cell_.warp || block_.has_clocks()) return false;
    // With no fences, only a barrier of the block orders the updates of two warps, and it orders all the others too.
    history.writes.filter(writes, [&](const ShadowCell& write) { return is_recent(write) || !is_like_update(write); });
    history.writes.add(writes, cell_);
    writes.latest.is_stale = 1;
    if (!is_private) return true;
    if (history.crowded_since.size() <= word) history.crowded_since.resize(word + 1);
    history.crowded_since[word] = block_.barrier_time() + 1;
  }
  return true;
}

Lanes ConflictChecker::update(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes) {
  if (access.size % kWordBytes != 0 || semantics_.is_mbarrier || semantics_.queue != Queue::kNone)
    return this->access(history, area, access, lanes);
  history.deferred.catch_up(history, block_.barrier_time(), true);
  history.note_write({cell_.agent, cell_.time});
  const observe::Area own = area;
  const bool is_private = own.owner != nullptr && own.owner->cluster.blocks.size() == 1;
  const bool may_settle = own.owner == nullptr && semantics_.scope == Scope::kDevice && !semantics_.observes;
  const size_t words = access.size / kWordBytes;
  if (is_private && words == 1 && !semantics_.observes && !history.crowded_since.empty()) {
    const std::span<const Time> crowded = history.crowded_since;
    const Time interval = block_.barrier_time() + 1;
    Lanes spared = 0;
    for (const uint32_t lane : SetBits(lanes)) {
      const size_t word = own.offset_of(access.at[lane]) / kWordBytes;
      spared |= static_cast<Lanes>(word < crowded.size() && crowded[word] == interval) << lane;
    }
    lanes &= ~spared;
  }
  cell_.warp = access.warp;
  cell_.bytes = (1U << kWordBytes) - 1;
  for (; lanes != 0 && own.holds(access.at[lowest(lanes)]); lanes &= lanes - 1) {
    const size_t first = own.offset_of(access.at[lowest(lanes)]) / kWordBytes;
    for (size_t word = first; word < first + words; ++word) {
      const uint32_t bit = 1U << word % kLineWords;
      if (may_settle && (history.writes.line(word / kLineWords).settled & bit) != 0) continue;
      cell_.lanes = lanes & -lanes;
      if (update_word(history, word, is_private)) continue;
      set_thread(first_thread(access.warp, lanes));
      write(history, word * kWordBytes, kWordBytes, {});
      const ShadowCell& latest = history.writes[word].latest;
      if (may_settle && is_like_update(latest) && adds_nothing_to(latest))
        history.writes.line(word / kLineWords).settled |= bit;
    }
  }
  return lanes;
}

}  // namespace ptxrun::sanitize
