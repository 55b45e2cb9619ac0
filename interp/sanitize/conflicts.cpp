#include "interp/sanitize/conflicts.h"

namespace ptxrun::sanitize {

using Cause = Conflict::Cause;

template <class Visit>
void AccessJudge::for_each_word(size_t offset, size_t size, const Visit& visit) {
  for (const size_t end = offset + size; offset < end;) {
    const size_t count = std::min(end - offset, kWordBytes - offset % kWordBytes);
    record_.bytes = ((1U << count) - 1) << offset % kWordBytes;
    visit(offset);
    offset += count;
  }
}

Lanes AccessJudge::unordered(const Record& earlier) const {
  return causality_.semantics(earlier.site).stores
             ? block_.unknown(thread_, earlier.party, earlier.warp, earlier.lanes, earlier.time)
             : block_.not_ended(thread_, earlier.party, earlier.warp, earlier.lanes, earlier.time);
}

// Atomic updates are atomic whatever their sizes.
bool AccessJudge::differs_in_size(const Semantics& other) const {
  return meaning_.element_size != other.element_size && meaning_.element_size != 0 && other.element_size != 0;
}

bool AccessJudge::is_morally_strong(const Record& earlier) const {
  const Semantics& other = causality_.semantics(earlier.site);
  return meaning_.is_strong && other.is_strong && !differs_in_size(other) &&
         std::min(meaning_.scope, other.scope) >= causality_.distance(earlier.party, record_.party);
}

// A strong write comes before whatever follows a read that saw it.
bool AccessJudge::is_observed(AreaHistory& history, size_t word, const Record& write) const {
  Histories::Word* const reads = causality_.semantics(write.site).is_strong ? history.reads.find(word) : nullptr;
  return reads != nullptr && history.reads.any(*reads, [&](const Record& read) {
    return read.is_stale == 0 && (read.bytes & write.bytes) != 0 && causality_.semantics(read.site).is_strong &&
           unordered(read) != read.lanes;
  });
}

// Whatever would race with an earlier access that this one follows, races with this one too, unless this one is safer.
bool AccessJudge::replaces(const Record& earlier) const {
  const Semantics& other = causality_.semantics(earlier.site);
  return record_.covers(earlier) && (!meaning_.is_strong || (other.is_strong && other.scope >= meaning_.scope));
}

// Everything from now on is unordered with a lost access, so another record would show no further race.
bool AccessJudge::adds_nothing_to(const Record& latest) const {
  return latest.party != record_.party && causality_.info(latest.party).is_lost && latest.covers(record_) &&
         (latest.site == record_.site || !causality_.semantics(latest.site).is_strong);
}

bool AccessJudge::repeats(const Record& earlier, Value value) const {
  if (value.memory == nullptr || causality_.semantics(earlier.site).queue != meaning_.queue) return false;
  if (value.stored == nullptr) return earlier.site == record_.site;
  const std::byte* present = value.memory;
  if (access_ != nullptr) {
    // The warp's earlier lanes have yet to store.
    const uint32_t own = thread_ % machine::kWarpSize;
    for (const uint32_t lane : machine::SetBits(access_->lanes & (record_.lanes - 1))) {
      if (access_->at[lane] == access_->at[own]) present = value.stored - size_t{own - lane} * access_->size;
    }
  }
  return std::equal(value.stored, value.stored + machine::count(record_.bytes), present);
}

void AccessJudge::report(Cause cause, Record earlier, Lanes lanes, bool earlier_writes, size_t word) const {
  const Semantics& other = causality_.semantics(earlier.site);
  if (cause == Cause::kUnordered && meaning_.is_strong && other.is_strong)
    cause = differs_in_size(other) ? Cause::kMixedSizes : Cause::kNarrowScope;
  earlier.lanes = lanes;
  listener_({cause, earlier, earlier_writes, word * kWordBytes + machine::lowest(earlier.bytes & record_.bytes),
             record_.party},
            thread_);
}

void AccessJudge::check_read(AreaHistory& history, size_t word) {
  Histories& writes = history.writes;
  const auto follows_repeat = [&](const Record& write) {
    return write.is_repeated != 0 && write.covers(record_) && unordered(write) != write.lanes;
  };
  writes.any(writes[word], [&](const Record& write) {
    if ((write.bytes & record_.bytes) == 0) return false;
    if (const Lanes lanes = unordered(write); lanes != 0) {
      const bool is_safe = is_morally_strong(write) ||
                           (write.is_repeated != 0 && writes.any(writes[word], follows_repeat)) ||
                           is_observed(history, word, write);
      if (!is_safe) report(Cause::kUnordered, write, lanes, true, word);
    } else if (meaning_.is_non_coherent) {
      report(Cause::kNonCoherent, write, write.lanes, true, word);
    } else if (meaning_.is_async_proxy && causality_.info(write.party).threads == write.party) {
      const Lanes unfenced = block_.of(thread_).known.proxied.unknown(write.party, write.warp, write.lanes, write.time);
      if (unfenced != 0) report(Cause::kNoProxyFence, write, unfenced, true, word);
    }
    return false;
  });
}

void AccessJudge::make_room(Histories& reads, Histories::Word& word) {
  const auto is_needed = [&](const Record& read) { return unordered(read) != 0 || !replaces(read); };
  // A long list is weeded only now and then.
  const size_t count = reads.count(word);
  if (count == 1 || count % 16 == 0) reads.filter(word, is_needed);
  reads.add(word, {});
}

void AccessJudge::read_word(AreaHistory& history, size_t word) {
  if (history.writes.find(word) != nullptr) check_read(history, word);
  Histories::Word& reads = history.reads[word];
  if (reads.latest.lanes != 0 && !reads.latest.differs_only_in_lanes(record_)) {
    if (adds_nothing_to(reads.latest)) return;
    make_room(history.reads, reads);
  }
  const Lanes others = reads.latest.lanes;
  reads.latest = record_;
  reads.latest.lanes |= others;
}

bool AccessJudge::check_writes(AreaHistory& history, size_t word, Value value) {
  bool is_repeat = false;
  history.writes.filter(history.writes[word], [&](Record& write) {
    if ((write.bytes & record_.bytes) == 0) return true;
    // Threads that take turns at a counter.
    if (meaning_.is_strong && !meaning_.observes && write.site == record_.site && write.party == record_.party)
      return write.warp != record_.warp || write.time == record_.time || unordered(write) != 0;
    const Lanes lanes = unordered(write);
    if (lanes == 0 || is_observed(history, word, write)) return !replaces(write);
    if (is_morally_strong(write)) return !(meaning_.observes && replaces(write));
    if (!repeats(write, value)) {
      report(Cause::kUnordered, write, lanes, true, word);
      return write.site != record_.site;
    }
    write.is_repeated = 1;
    return is_repeat = true;
  });
  return is_repeat;
}

void AccessJudge::check_reads(AreaHistory& history, size_t word) {
  history.reads.filter(history.reads[word], [&](Record& read) {
    if ((read.bytes & record_.bytes) == 0) return true;
    read.is_stale = 1;
    const Lanes lanes = unordered(read);
    if (lanes == 0) return !replaces(read);
    if (!is_morally_strong(read)) report(Cause::kUnordered, read, lanes, false, word);
    return true;
  });
}

inline void AccessJudge::write_word(AreaHistory& history, size_t word, Value value) {
  Histories::Word& writes = history.writes[word];
  const bool is_repeat = writes.latest.lanes != 0 && check_writes(history, word, value);
  if (!is_repeat && history.reads.find(word) != nullptr) check_reads(history, word);
  Record record = record_;
  record.is_repeated = is_repeat ? 1 : 0;
  if (writes.latest.lanes != 0) {
    if (meaning_.is_strong && adds_nothing_to(writes.latest)) return;
    const auto takes_it = [&](Record& write) {
      if (write.differs_only_in_lanes(record)) write.lanes |= record.lanes;
      return write.differs_only_in_lanes(record);
    };
    if (history.writes.any(writes, takes_it)) return;
  }
  history.writes.add(writes, record);
}

void AccessJudge::read(AreaHistory& history, size_t offset, size_t size) {
  for_each_word(offset, size, [&](size_t at) { read_word(history, at / kWordBytes); });
}

void AccessJudge::check(AreaHistory& history, size_t offset) {
  for_each_word(offset, kWordBytes, [&](size_t at) { check_read(history, at / kWordBytes); });
}

void AccessJudge::write(AreaHistory& history, size_t offset, size_t size, Value value) {
  history.note_write({record_.party, record_.time});
  const auto moved = [](const std::byte* bytes, size_t by) { return bytes != nullptr ? bytes + by : nullptr; };
  for_each_word(offset, size, [&](size_t at) {
    write_word(history, at / kWordBytes, {moved(value.stored, at - offset), moved(value.memory, at - offset)});
  });
}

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
    if (!reads) history.note_write({record_.party, record_.time});
    if (!reads && last_read.whole.lanes != 0) last_read.whole.lanes = 0;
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
  for (; lanes != 0; lanes &= lanes - 1) {
    const uint32_t lane = machine::lowest(lanes);
    if (!own.holds(access.at[lane])) break;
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
      reads.latest.lanes |= Lanes{1} << lane;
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
