// A whole warp's access. Most are seen at a glance to race with nothing, and only the rest go to the rules.
#include "interp/sanitize/races/conflicts.h"

namespace ptxrun::sanitize {

bool AccessJudge::access_lines(AreaHistory& history, size_t offset, const machine::WarpAccess& access) {
  if (offset % kLineBytes != 0 || access.size % kWordBytes != 0 || !is_plain()) return false;
  uintptr_t gaps = 0;
  for (size_t lane = 0; lane < machine::kWarpSize; ++lane)
    gaps |=
        reinterpret_cast<uintptr_t>(access.at[lane]) - lane * access.size - reinterpret_cast<uintptr_t>(access.at[0]);
  if (gaps != 0) return false;

  const bool reads = access.direction == machine::Direction::kRead;
  const uint32_t lanes_per_line = kLineBytes / access.size;
  // What is done for some lines is harmless if the words are then judged one by one.
  for (uint32_t first = 0; first < machine::kWarpSize; first += lanes_per_line, offset += kLineBytes) {
    record_.lanes = static_cast<Lanes>(low_bits(lanes_per_line)) << first;
    const auto is_ordered = [&](const Histories::Line& line) {
      const Record& whole = line.whole;
      return !line.is_split &&
             (whole.lanes == 0 || is_behind_barrier(whole) ||
              (whole.party == record_.party && whole.warp == record_.warp && whole.lanes == record_.lanes));
    };
    Histories::Line& last_read = history.reads.line(offset / kLineBytes);
    Histories::Line& last_write = history.writes.line(offset / kLineBytes);
    if (!is_ordered(last_write) || (meaning_.is_non_coherent && last_write.whole.lanes != 0)) return false;
    if (reads && last_read.whole.lanes != 0 && adds_nothing_to(last_read.whole)) continue;
    if (!is_ordered(last_read)) return false;
    if (!reads) {
      history.note_write({record_.party, record_.time});
      last_read.whole.lanes = 0;
    }
    (reads ? last_read : last_write).whole = record_;
  }
  return true;
}

// The usual case of read(), with all that it needs at hand.
Lanes AccessJudge::read_words(AreaHistory& history, const observe::Area& area, const machine::WarpAccess& access,
                              Lanes lanes) {
  const Record common = record_;
  const Time floor = meaning_.is_non_coherent ? 0 : block_.floor();
  const bool may_conflict = history.is_written && !(history.only_writer && history.only_writer->party == common.party &&
                                                    history.only_writer->time < floor);
  const observe::Area own = area;
  const size_t words = access.size / kWordBytes;
  for (Lanes readers = 0; lanes != 0; lanes &= ~readers) {
    const uint32_t lane = machine::lowest(lanes);
    if (!own.holds(access.at[lane])) break;
    readers = Lanes{1} << lane;
    // Only a conflict could tell apart the lanes of a broadcast.
    for (const uint32_t next : machine::SetBits(may_conflict ? 0 : lanes & ~readers)) {
      if (access.at[next] != access.at[lane]) break;
      readers |= Lanes{1} << next;
    }
    thread_ = access.warp * machine::kWarpSize + lane;
    const size_t first = own.offset_of(access.at[lane]) / kWordBytes;
    for (size_t word = first; word < first + words; ++word) {
      const Histories::Word* const writes = may_conflict ? history.writes.find(word) : nullptr;
      if (writes != nullptr &&
          !(writes->older == 0 && writes->latest.party == common.party && writes->latest.time < floor))
        check_read(history, word);
      uint32_t& settled = history.reads.line(word / kLineWords).settled;
      if ((settled >> word % kLineWords & 1) != 0) continue;
      Histories::Word& reads = history.reads[word];
      const Record& latest = reads.latest;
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

// The usual case of write_word(): all that the word has seen is behind a barrier, or the thread's own.
inline bool AccessJudge::overwrite(AreaHistory& history, size_t word, const Record& common) {
  const Lanes lane = Lanes{1} << thread_ % machine::kWarpSize;
  const auto may_race = [&](const Record& earlier) {
    return earlier.party != common.party ||
           (earlier.time >= block_.floor() && (earlier.warp != common.warp || earlier.lanes != lane));
  };
  Histories::Word& writes = history.writes[word];
  Histories::Word* const reads = history.reads.find(word);
  if (history.writes.any(writes, may_race) || (reads != nullptr && history.reads.any(*reads, may_race))) return false;
  if (reads != nullptr) history.reads.clear(*reads);
  history.writes.clear(writes);
  writes.latest = common;
  writes.latest.lanes = lane;
  return true;
}

Lanes AccessJudge::access(AreaHistory& history, const observe::Area& area, const machine::WarpAccess& access,
                          Lanes lanes) {
  const bool reads = access.direction == machine::Direction::kRead;
  const size_t first_offset = area.offset_of(access.at[machine::lowest(lanes)]);
  record_.warp = owner_of_work(meaning_.queue, access.warp * machine::kWarpSize) / machine::kWarpSize;
  record_.bytes = (1U << kWordBytes) - 1;
  if (lanes == machine::kAllLanes && area.holds(access.at.back()) && access_lines(history, first_offset, access))
    return 0;
  record_.lanes = 0;
  const bool is_usual = is_plain() && (access.size | first_offset) % kWordBytes == 0;
  if (reads && is_usual) return read_words(history, area, access, lanes);

  const Record common = record_;
  if (!reads) history.note_write({record_.party, record_.time});
  access_ = &access;
  for (; lanes != 0 && area.holds(access.at[machine::lowest(lanes)]); lanes &= lanes - 1) {
    const uint32_t lane = machine::lowest(lanes);
    const size_t offset = area.offset_of(access.at[lane]);
    thread_ = access.warp * machine::kWarpSize + lane;
    if (is_usual && access.size == kWordBytes && overwrite(history, offset / kWordBytes, common)) continue;
    record_.lanes = Lanes{1} << lane;
    if (reads) {
      read(history, offset, access.size);
    } else {
      const Value value{access.stored != nullptr ? access.stored + size_t{lane} * access.size : nullptr,
                        access.direction == machine::Direction::kWrite ? access.at[lane] : nullptr};
      write(history, offset, access.size, value);
    }
  }
  return lanes;
}

}  // namespace ptxrun::sanitize
