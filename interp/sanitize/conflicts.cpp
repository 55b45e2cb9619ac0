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

// A scope that is too narrow is all that keeps two strong accesses from being morally strong.
bool AccessJudge::is_morally_strong(const Record& earlier) const {
  const Semantics& other = causality_.semantics(earlier.site);
  return meaning_.is_strong && other.is_strong &&
         std::min(meaning_.scope, other.scope) >= causality_.distance(earlier.party, record_.party);
}

// A strong write comes before whatever follows a read that saw it.
bool AccessJudge::is_observed(AreaHistory& history, size_t word, const Record& write) const {
  return !history.reads.empty() && causality_.semantics(write.site).is_strong &&
         history.reads.any(history.reads[word], [&](const Record& read) {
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
  if (cause == Cause::kUnordered && meaning_.is_strong && causality_.semantics(earlier.site).is_strong)
    cause = Cause::kNarrowScope;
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

void AccessJudge::remember_read(Histories& reads, Histories::Word& word) {
  if (word.latest.lanes != 0 && adds_nothing_to(word.latest)) return;
  const auto is_needed = [&](const Record& read) { return unordered(read) != 0 || !replaces(read); };
  // A long list is weeded only now and then.
  const size_t count = reads.count(word);
  if (count == 1 || (count > 0 && count % 16 == 0)) reads.filter(word, is_needed);
  reads.add(word, record_);
}

inline void AccessJudge::read_word(AreaHistory& history, size_t word) {
  if (!history.writes.empty()) {
    const Histories::Word& writes = history.writes[word];
    const bool is_behind_barrier =
        writes.older == 0 && writes.latest.party == block_.party() && writes.latest.time < block_.floor();
    if (writes.latest.lanes != 0 && (!is_behind_barrier || meaning_.is_async_proxy || meaning_.is_non_coherent))
      check_read(history, word);
  }
  Histories::Word& reads = history.reads[word];
  if (reads.latest.lanes == 0) {
    reads.latest = record_;
  } else if (reads.latest.differs_only_in_lanes(record_)) {
    reads.latest.lanes |= record_.lanes;
  } else {
    remember_read(history.reads, reads);
  }
}

bool AccessJudge::check_writes(AreaHistory& history, size_t word, Value value) {
  bool is_repeat = false;
  history.writes.filter(history.writes[word], [&](Record& write) {
    if ((write.bytes & record_.bytes) == 0) return true;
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
  if (!is_repeat && !history.reads.empty() && history.reads[word].latest.lanes != 0) check_reads(history, word);
  Record record = record_;
  record.is_repeated = is_repeat ? 1 : 0;
  if (writes.latest.lanes != 0) {
    if (meaning_.is_strong && adds_nothing_to(writes.latest)) return;
    // Warps that take turns at a counter would otherwise fill its list.
    history.writes.filter(writes, [&](const Record& write) {
      if (write.differs_only_in_lanes(record)) record.lanes |= write.lanes;
      return !write.differs_only_in_lanes(record);
    });
  }
  history.writes.add(writes, record);
}

void AccessJudge::read(AreaHistory& history, size_t offset, size_t size) {
  history.reads.prepare();
  for_each_word(offset, size, [&](size_t at) { read_word(history, at / kWordBytes); });
}

void AccessJudge::check(AreaHistory& history, size_t offset) {
  if (!history.writes.empty())
    for_each_word(offset, kWordBytes, [&](size_t at) { check_read(history, at / kWordBytes); });
}

void AccessJudge::write(AreaHistory& history, size_t offset, size_t size, Value value) {
  history.writes.prepare();
  const auto moved = [](const std::byte* bytes, size_t by) { return bytes != nullptr ? bytes + by : nullptr; };
  for_each_word(offset, size, [&](size_t at) {
    write_word(history, at / kWordBytes, {moved(value.stored, at - offset), moved(value.memory, at - offset)});
  });
}

Lanes AccessJudge::access(AreaHistory& history, const observe::Area& area, const machine::WarpAccess& access,
                          Lanes lanes) {
  const bool reads = access.direction == machine::Direction::kRead;
  (reads ? history.reads : history.writes).prepare();
  access_ = &access;
  record_.warp = owner_of_work(meaning_.queue, access.warp * machine::kWarpSize) / machine::kWarpSize;
  for (; lanes != 0 && area.holds(access.at[machine::lowest(lanes)]); lanes &= lanes - 1) {
    const uint32_t lane = machine::lowest(lanes);
    const size_t offset = area.offset_of(access.at[lane]);
    thread_ = access.warp * machine::kWarpSize + lane;
    record_.lanes = Lanes{1} << lane;
    if (reads) {
      for_each_word(offset, access.size, [&](size_t at) { read_word(history, at / kWordBytes); });
    } else {
      const Value value{access.stored != nullptr ? access.stored + size_t{lane} * access.size : nullptr,
                        access.direction == machine::Direction::kWrite ? access.at[lane] : nullptr};
      write(history, offset, access.size, value);
    }
  }
  return lanes;
}

}  // namespace ptxrun::sanitize
