// Judges each access against the history of its words.
#pragma once

#include <functional>

#include "interp/observe/area.h"
#include "interp/sanitize/races/causality.h"
#include "interp/sanitize/races/history.h"

namespace ptxrun::sanitize {

/// All that is remembered of one area.
struct AreaHistory {
  explicit AreaHistory(const observe::Area& area) : reads(area.region.size), writes(area.region.size) {}

  void note_write(Stamp stamp) {
    const bool is_alone = !is_written || (only_writer && only_writer->party == stamp.party);
    only_writer = is_alone ? std::optional(Stamp{stamp.party, std::max(stamp.time, only_writer.value_or(stamp).time)})
                           : std::nullopt;
    is_written = true;
  }

  Histories reads;
  Histories writes;
  /// Of the latest write, as long as one party has made them all.
  std::optional<Stamp> only_writer;
  bool is_written = false;
  std::unordered_map<size_t, Released> released;  ///< By offset.
};

struct Conflict {
  enum class Cause : uint8_t { kUnordered, kNarrowScope, kMixedSizes, kNoProxyFence, kNonCoherent };

  Cause cause;
  Record earlier;  ///< With only the lanes that race.
  bool earlier_writes;
  size_t offset;
  Party later_party;
};

/// Accesses of one instruction, by threads of one block or by work that they issue.
class AccessJudge {
 public:
  using Listener = std::function<void(const Conflict&, uint32_t thread)>;

  /// `meaning` stands in for the site's own.
  AccessJudge(const Causality& causality, const BlockKnowledge& block, const Semantics& meaning, uint32_t site,
              Stamp stamp, const Listener& listener)
      : causality_(causality),
        block_(block),
        meaning_(meaning),
        listener_(listener),
        record_{0, stamp.time, stamp.party, site, 0, 0, 0, 0} {}

  /// What a write stores, where that is known, and where. Both are null for an atomic update.
  struct Value {
    const std::byte* stored = nullptr;
    const std::byte* memory = nullptr;
  };

  /// For read() and write().
  void set_thread(uint32_t thread) {
    thread_ = thread;
    record_.warp = thread / machine::kWarpSize;
    record_.lanes = Lanes{1} << thread % machine::kWarpSize;
  }
  void read(AreaHistory& history, size_t offset, size_t size);
  /// As read() of a word, but leaves no record.
  void check(AreaHistory& history, size_t offset);
  void write(AreaHistory& history, size_t offset, size_t size, Value value);
  /// Reads or writes for `lanes` in turn, as long as they are in `area`. Returns those that are left.
  Lanes access(AreaHistory& history, const observe::Area& area, const machine::WarpAccess& access, Lanes lanes);

 private:
  template <class Visit>
  void for_each_word(size_t offset, size_t size, const Visit& visit);
  /// For a coalesced access by a whole warp. False if it has to be judged word by word.
  bool access_lines(AreaHistory& history, size_t offset, const machine::WarpAccess& access);
  Lanes read_words(AreaHistory& history, const observe::Area& area, const machine::WarpAccess& access, Lanes lanes);
  bool overwrite(AreaHistory& history, size_t word, const Record& common);
  void read_word(AreaHistory& history, size_t word);
  void write_word(AreaHistory& history, size_t word, Value value);
  void check_read(AreaHistory& history, size_t word);
  /// Leaves the word's latest record free.
  void make_room(Histories& reads, Histories::Word& word);
  /// True if the write only repeats that of another thread.
  bool check_writes(AreaHistory& history, size_t word, Value value);
  void check_reads(AreaHistory& history, size_t word);

  Lanes unordered(const Record& earlier) const;
  bool is_plain() const { return !meaning_.is_strong && meaning_.queue == Semantics::Queue::kNone; }
  bool is_behind_barrier(const Record& earlier) const {
    return earlier.party == block_.party() && earlier.time < block_.floor();
  }
  bool differs_in_size(const Semantics& other) const;
  bool is_morally_strong(const Record& earlier) const;
  bool is_observed(AreaHistory& history, size_t word, const Record& write) const;
  bool repeats(const Record& earlier, Value value) const;
  bool replaces(const Record& earlier) const;
  bool adds_nothing_to(const Record& latest) const;
  void report(Conflict::Cause cause, Record earlier, Lanes lanes, bool earlier_writes, size_t word) const;

  const Causality& causality_;
  const BlockKnowledge& block_;
  const Semantics& meaning_;
  const Listener& listener_;
  Record record_;
  uint32_t thread_ = 0;
  const machine::WarpAccess* access_ = nullptr;
};

}  // namespace ptxrun::sanitize
