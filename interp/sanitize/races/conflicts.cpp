// The rules by which two accesses to a word race.
#include "interp/sanitize/races/conflicts.h"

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
  return !meaning_.observes && latest.party != record_.party && causality_.info(latest.party).is_lost &&
         latest.covers(record_) && (latest.site == record_.site || !causality_.semantics(latest.site).is_strong);
}

bool AccessJudge::repeats(const Record& earlier, Value value) const {
  if (value.memory == nullptr || causality_.semantics(earlier.site).queue != meaning_.queue) return false;
  if (value.stored == nullptr) return earlier.site == record_.site && earlier.party == record_.party;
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
    if ((write.bytes & record_.bytes) == 0 || is_morally_strong(write)) return false;
    if (const Lanes lanes = unordered(write); lanes != 0) {
      const bool is_safe =
          (write.is_repeated != 0 && writes.any(writes[word], follows_repeat)) || is_observed(history, word, write);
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

}  // namespace ptxrun::sanitize
