// Fast paths for a warp's access. They accept only what cannot race, and leave the rest to the rules in conflicts.cpp.
#include "interp/sanitize/races/conflicts.h"

namespace ptxrun::sanitize {
namespace {

/// Whether each lane of a whole warp is right after the last.
bool is_run(const WarpAccess& access) {
  if (access.shape.is_in_one_area()) return access.shape.pattern == machine::AccessShape::Pattern::kRun;
  uintptr_t gaps = 0;
  for (size_t lane = 0; lane < kWarpSize; ++lane)
    gaps |=
        reinterpret_cast<uintptr_t>(access.at[lane]) - lane * access.size - reinterpret_cast<uintptr_t>(access.at[0]);
  return gaps == 0;
}

}  // namespace

bool ConflictChecker::access_lines(AreaHistory& history, size_t offset, const WarpAccess& access) {
  if (offset % kLineBytes != 0 || access.size % kWordBytes != 0 || !is_plain()) return false;
  if (!is_run(access)) return false;

  const bool reads = access.direction == Direction::kRead;
  const uint32_t lanes_per_line = kLineBytes / access.size;
  // It is harmless to have recorded some lines, if the words are then checked one by one.
  for (uint32_t first = 0; first < kWarpSize; first += lanes_per_line, offset += kLineBytes) {
    cell_.lanes = static_cast<Lanes>(low_bits(lanes_per_line)) << first;
    const auto is_ordered = [&](const AccessHistory::Line& line) {
      const ShadowCell& whole = line.whole;
      return !line.is_split() &&
             (whole.lanes == 0 || is_behind_barrier(whole) ||
              (whole.agent == cell_.agent && whole.warp == cell_.warp && whole.lanes == cell_.lanes));
    };
    AccessHistory::Line& last_read = history.reads.line(offset / kLineBytes);
    AccessHistory::Line& last_write = history.writes.line(offset / kLineBytes);
    if (!is_ordered(last_write) || (semantics_.has(Effect::kNonCoherent) && last_write.whole.lanes != 0)) return false;
    if (reads && last_read.whole.lanes != 0 && adds_nothing_to(last_read.whole)) continue;
    if (!is_ordered(last_read)) return false;
    if (!reads) {
      history.note_write({cell_.agent, cell_.time});
      last_read.whole.lanes = 0;
    }
    (reads ? last_read : last_write).whole = cell_;
  }
  return true;
}

// The usual case of read(): a weak load of whole words.
Lanes ConflictChecker::read_words(AreaHistory& history, const observe::Area& area, const WarpAccess& access,
                                  Lanes lanes) {
  const ShadowCell common = cell_;
  const Time barrier_time = semantics_.has(Effect::kNonCoherent) ? 0 : block_.barrier_time();
  const bool may_conflict = history.is_written && !(history.only_writer && history.only_writer->agent == common.agent &&
                                                    history.only_writer->time < barrier_time);
  const observe::Area own = area;
  const size_t words = access.size / kWordBytes;
  for (Lanes readers = 0; lanes != 0; lanes &= ~readers) {
    const uint32_t lane = lowest(lanes);
    if (!own.holds(access.at[lane])) break;
    readers = Lanes{1} << lane;
    // Only a conflict could tell apart the lanes of a broadcast.
    for (const uint32_t next : SetBits(may_conflict ? 0 : lanes & ~readers)) {
      if (access.at[next] != access.at[lane]) break;
      readers |= Lanes{1} << next;
    }
    thread_ = access.warp * kWarpSize + lane;
    const size_t first = own.offset_of(access.at[lane]) / kWordBytes;
    for (size_t word = first; word < first + words; ++word) {
      const AccessHistory::Word* const writes = may_conflict ? history.writes.find(word) : nullptr;
      if (writes != nullptr &&
          !(writes->older == 0 && writes->latest.agent == common.agent && writes->latest.time < barrier_time))
        check_read(history, word);
      uint32_t& settled = history.reads.line(word / kLineWords).settled;
      if ((settled >> word % kLineWords & 1) != 0) continue;
      AccessHistory::Word& reads = history.reads[word];
      const ShadowCell& latest = reads.latest;
      if (latest.lanes != 0 && !latest.differs_only_in_lanes(common)) {
        if (adds_nothing_to(latest)) {
          settled |= 1U << word % kLineWords;
          continue;
        }
        make_room(history.reads, reads);
      }
      if (latest.lanes == 0) reads.latest = common;
      reads.latest.lanes |= readers;
    }
  }
  return lanes;
}

// The usual case of write_word(): every earlier access to the word is behind a barrier, or the thread's own.
inline bool ConflictChecker::overwrite(AreaHistory& history, size_t word, const ShadowCell& common) {
  const Lanes lane = lane_bit(thread_);
  const auto may_race = [&](const ShadowCell& earlier) {
    return earlier.agent != common.agent ||
           (earlier.time >= block_.barrier_time() && (earlier.warp != common.warp || earlier.lanes != lane));
  };
  AccessHistory::Word& writes = history.writes[word];
  AccessHistory::Word* const reads = history.reads.find(word);
  if (history.writes.any(writes, may_race) || (reads != nullptr && history.reads.any(*reads, may_race))) return false;
  if (reads != nullptr) history.reads.clear(*reads);
  history.writes.clear(writes);
  writes.latest = common;
  writes.latest.lanes = lane;
  return true;
}

bool ConflictChecker::defer(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes) {
  cell_.warp = owner_of_work(semantics_.queue, access.warp * kWarpSize) / kWarpSize;
  cell_.bytes = (1U << kWordBytes) - 1;
  cell_.lanes = lanes;
  return is_plain() && access.shape.is_in_one_area() &&
         history.deferred.take(order_, block_.barrier_time(), cell_, access, area.offset_of(access.shape.begin));
}

Lanes ConflictChecker::access(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes) {
  if (defer(history, area, access, lanes)) return 0;
  const bool reads = access.direction == Direction::kRead;
  const size_t first_offset = area.offset_of(access.at[lowest(lanes)]);
  history.deferred.catch_up(history, block_.barrier_time(), !reads);
  if (lanes == kAllLanes && area.holds(access.at.back()) && access_lines(history, first_offset, access)) return 0;
  cell_.lanes = 0;
  const bool is_usual = is_plain() && (access.size | first_offset) % kWordBytes == 0;
  if (reads && is_usual) return read_words(history, area, access, lanes);

  const ShadowCell common = cell_;
  if (!reads) history.note_write({cell_.agent, cell_.time});
  access_ = &access;
  for (; lanes != 0 && area.holds(access.at[lowest(lanes)]); lanes &= lanes - 1) {
    const uint32_t lane = lowest(lanes);
    const size_t offset = area.offset_of(access.at[lane]);
    thread_ = access.warp * kWarpSize + lane;
    if (is_usual && access.size == kWordBytes && overwrite(history, offset / kWordBytes, common)) continue;
    cell_.lanes = Lanes{1} << lane;
    if (reads) {
      read(history, offset, access.size);
    } else {
      const Value value{access.stored != nullptr ? access.stored + size_t{lane} * access.size : nullptr,
                        access.direction == Direction::kWrite ? access.at[lane] : nullptr};
      write(history, offset, access.size, value);
    }
  }
  return lanes;
}

}  // namespace ptxrun::sanitize
