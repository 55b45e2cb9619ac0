// Two accesses to a word race if one writes, neither happens before the other, and they are not morally strong or are
// so only by `volatile`, unless both store the same value. An access replaces the earlier ones that it follows, unless
// it races with less than they do.
#include "interp/sanitize/races/conflicts.h"

namespace ptxrun::sanitize {

using Cause = Conflict::Cause;

void ConflictChecker::for_each_word(size_t offset, size_t size, const auto& visit) {
  for (const size_t end = offset + size; offset < end;) {
    const size_t count = std::min(end - offset, kWordBytes - offset % kWordBytes);
    cell_.bytes = ((1U << count) - 1) << offset % kWordBytes;
    visit(offset);
    offset += count;
  }
}

// A volatile or atomic access bypasses the cache that an acquire would clear, so it needs none after a poll.
Lanes ConflictChecker::unordered(const ShadowCell& earlier) const {
  const Lanes lanes = order_.semantics_at(earlier.site).stores
                          ? block_.unordered(thread_, earlier.agent, earlier.warp, earlier.lanes, earlier.time)
                          : block_.incomplete(thread_, earlier.agent, earlier.warp, earlier.lanes, earlier.time);
  return lanes != 0 && semantics_.has_default_order && block_.has_clocks()
             ? block_.unobserved(thread_, earlier.agent, earlier.warp, lanes, earlier.time)
             : lanes;
}

// Atomic updates are atomic whatever their sizes.
bool ConflictChecker::differs_in_size(const Semantics& other) const {
  return semantics_.element_size != other.element_size && semantics_.element_size != 0 && other.element_size != 0;
}

bool ConflictChecker::is_morally_strong(const ShadowCell& earlier) const {
  const Semantics& other = order_.semantics_at(earlier.site);
  return semantics_.is_strong() && other.is_strong() && !differs_in_size(other) &&
         std::min(semantics_.scope, other.scope) >= order_.distance(earlier.agent, cell_.agent);
}

bool ConflictChecker::tolerates(const ShadowCell& earlier) const {
  const Semantics& other = order_.semantics_at(earlier.site);
  return (is_morally_strong(earlier) && !rely_on_volatile(semantics_, other)) ||
         (semantics_.guards_swap && other.has(Effect::kCompareAndSwap)) ||
         (other.guards_swap && semantics_.has(Effect::kCompareAndSwap));
}

// A strong write comes before whatever follows a read that saw it. But a volatile read that is no poll saw it by
// chance.
bool ConflictChecker::is_observed(AreaHistory& history, size_t word, const ShadowCell& write) const {
  const Semantics& writer = order_.semantics_at(write.site);
  AccessHistory::Word* const reads = writer.is_strong() ? history.reads.find(word) : nullptr;
  return reads != nullptr && history.reads.any(*reads, [&](const ShadowCell& read) {
    const Semantics& reader = order_.semantics_at(read.site);
    const bool is_by_chance = reader.is_volatile && !reader.is_poll && is_morally_strong(write);
    return read.is_stale == 0 && (read.bytes & write.bytes) != 0 && reader.observes && !is_by_chance &&
           unordered(read) != read.lanes;
  });
}

// Whatever would race with an earlier access that this one follows races with this one too, unless this one is
// stronger.
bool ConflictChecker::replaces(const ShadowCell& earlier) const {
  const Semantics& other = order_.semantics_at(earlier.site);
  if (!cell_.covers(earlier)) return false;
  if (!semantics_.is_strong()) return true;
  const bool forgets_volatile = other.is_volatile && !semantics_.is_volatile && !semantics_.expects_others;
  return other.is_strong() && other.scope >= semantics_.scope && !forgets_volatile;
}

// Every later access is unordered with one whose agent is never ordered, so another cell would show no further race.
bool ConflictChecker::adds_nothing_to(const ShadowCell& latest) const {
  return !semantics_.observes && latest.agent != cell_.agent && order_.info(latest.agent).is_never_ordered &&
         latest.covers(cell_) && (latest.site == cell_.site || !order_.semantics_at(latest.site).is_strong());
}

bool ConflictChecker::repeats(const ShadowCell& earlier, Value value) const {
  if (value.memory == nullptr || order_.semantics_at(earlier.site).queue != semantics_.queue) return false;
  if (value.stored == nullptr) return earlier.site == cell_.site && earlier.agent == cell_.agent;
  const std::byte* present = value.memory;
  if (access_ != nullptr) {
    // The warp's earlier lanes have yet to store.
    const uint32_t own = thread_ % kWarpSize;
    for (const uint32_t lane : SetBits(access_->lanes & (cell_.lanes - 1))) {
      if (access_->at[lane] == access_->at[own]) present = value.stored - size_t{own - lane} * access_->size;
    }
  }
  return std::equal(value.stored, value.stored + machine::count(cell_.bytes), present);
}

void ConflictChecker::report(Cause cause, ShadowCell earlier, Lanes lanes, bool earlier_writes, size_t word) const {
  const Semantics& other = order_.semantics_at(earlier.site);
  if (cause == Cause::kUnordered && semantics_.is_strong() && other.is_strong())
    cause = is_morally_strong(earlier) ? Cause::kVolatile
            : differs_in_size(other)   ? Cause::kMixedSizes
                                       : Cause::kNarrowScope;
  earlier.lanes = lanes;
  listener_({cause, earlier, earlier_writes, word * kWordBytes + lowest(earlier.bytes & cell_.bytes), cell_.agent},
            thread_);
}

void ConflictChecker::check_read(AreaHistory& history, size_t word) {
  AccessHistory& writes = history.writes;
  const auto follows_repeat = [&](const ShadowCell& write) {
    return write.is_repeated != 0 && write.covers(cell_) && unordered(write) != write.lanes;
  };
  writes.any(writes[word], [&](const ShadowCell& write) {
    if ((write.bytes & cell_.bytes) == 0 || tolerates(write)) return false;
    if (const Lanes lanes = unordered(write); lanes != 0) {
      const bool is_safe =
          (write.is_repeated != 0 && writes.any(writes[word], follows_repeat)) || is_observed(history, word, write);
      if (!is_safe) report(Cause::kUnordered, write, lanes, true, word);
    } else if (semantics_.has(Effect::kNonCoherent)) {
      report(Cause::kNonCoherent, write, write.lanes, true, word);
    } else if (semantics_.has(Effect::kAsyncProxy) && order_.info(write.agent).threads == write.agent) {
      const Lanes unfenced =
          block_.of(thread_).ordered.proxy_fenced.unordered(write.agent, write.warp, write.lanes, write.time);
      if (unfenced != 0) report(Cause::kNoProxyFence, write, unfenced, true, word);
    }
    return false;
  });
}

void ConflictChecker::make_room(AccessHistory& reads, AccessHistory::Word& word) {
  const auto is_needed = [&](const ShadowCell& read) { return unordered(read) != 0 || !replaces(read); };
  // Pruning takes linear time, so a long list is pruned only now and then.
  const size_t count = reads.count(word);
  if (count == 1 || count % 16 == 0) reads.filter(word, is_needed);
  reads.add(word, {});
}

void ConflictChecker::read_word(AreaHistory& history, size_t word) {
  if (history.writes.find(word) != nullptr) check_read(history, word);
  AccessHistory::Word& reads = history.reads[word];
  if (reads.latest.lanes != 0 && !reads.latest.differs_only_in_lanes(cell_)) {
    if (adds_nothing_to(reads.latest)) return;
    make_room(history.reads, reads);
  }
  const Lanes others = reads.latest.lanes;
  reads.latest = cell_;
  reads.latest.lanes |= others;
}

bool ConflictChecker::check_writes(AreaHistory& history, size_t word, Value value) {
  bool is_repeat = false;
  history.writes.filter(history.writes[word], [&](ShadowCell& write) {
    if ((write.bytes & cell_.bytes) == 0) return true;
    // Atomics by one instruction of one block, as on a counter, cannot race with each other.
    if (semantics_.is_strong() && !semantics_.observes && !semantics_.is_volatile && write.site == cell_.site &&
        write.agent == cell_.agent)
      return write.warp != cell_.warp || write.time == cell_.time || unordered(write) != 0;
    const Lanes lanes = unordered(write);
    if (lanes == 0 || is_observed(history, word, write)) return !replaces(write);
    if (tolerates(write)) return !(semantics_.observes && replaces(write));
    if (!repeats(write, value)) {
      report(Cause::kUnordered, write, lanes, true, word);
      return write.site != cell_.site;
    }
    write.is_repeated = 1;
    return is_repeat = true;
  });
  return is_repeat;
}

void ConflictChecker::check_reads(AreaHistory& history, size_t word) {
  history.reads.filter(history.reads[word], [&](ShadowCell& read) {
    if ((read.bytes & cell_.bytes) == 0) return true;
    read.is_stale = 1;
    const Lanes lanes = unordered(read);
    if (lanes == 0) return !replaces(read);
    if (!tolerates(read)) report(Cause::kUnordered, read, lanes, false, word);
    return true;
  });
}

inline void ConflictChecker::write_word(AreaHistory& history, size_t word, Value value) {
  AccessHistory::Word& writes = history.writes[word];
  const bool is_repeat = writes.latest.lanes != 0 && check_writes(history, word, value);
  if (!is_repeat && history.reads.find(word) != nullptr) check_reads(history, word);
  ShadowCell cell = cell_;
  cell.is_repeated = is_repeat ? 1 : 0;
  if (writes.latest.lanes != 0) {
    if (semantics_.is_strong() && adds_nothing_to(writes.latest)) return;
    const auto merges_into = [&](ShadowCell& write) {
      if (write.differs_only_in_lanes(cell)) write.lanes |= cell.lanes;
      return write.differs_only_in_lanes(cell);
    };
    if (history.writes.any(writes, merges_into)) return;
  }
  history.writes.add(writes, cell);
}

void ConflictChecker::read(AreaHistory& history, size_t offset, size_t size) {
  for_each_word(offset, size, [&](size_t at) { read_word(history, at / kWordBytes); });
}

void ConflictChecker::check(AreaHistory& history, size_t offset) {
  for_each_word(offset, kWordBytes, [&](size_t at) { check_read(history, at / kWordBytes); });
}

void ConflictChecker::write(AreaHistory& history, size_t offset, size_t size, Value value) {
  history.deferred.catch_up(history, block_.barrier_time(), true);
  history.note_write({cell_.agent, cell_.time});
  const auto moved = [](const std::byte* bytes, size_t by) { return bytes != nullptr ? bytes + by : nullptr; };
  for_each_word(offset, size, [&](size_t at) {
    write_word(history, at / kWordBytes, {moved(value.stored, at - offset), moved(value.memory, at - offset)});
  });
}

}  // namespace ptxrun::sanitize
