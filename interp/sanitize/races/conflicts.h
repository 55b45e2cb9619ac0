#pragma once

#include "interp/observe/area.h"
#include "interp/sanitize/races/deferred_accesses.h"

namespace ptxrun::sanitize {

/// The shadow memory of one allocation, or of one block's shared memory.
struct AreaHistory {
  explicit AreaHistory(const observe::Area& area) : reads(area.region.size), writes(area.region.size), deferred(area) {}

  void note_write(Epoch epoch) {
    const bool is_alone = !is_written || (only_writer && only_writer->agent == epoch.agent);
    only_writer = is_alone ? std::optional(Epoch{epoch.agent, std::max(epoch.time, only_writer.value_or(epoch).time)})
                           : std::nullopt;
    is_written = true;
  }

  AccessHistory reads;
  AccessHistory writes;
  DeferredAccesses deferred;  ///< They have no cells yet.
  /// The epoch of the latest write, as long as one agent has made them all.
  std::optional<Epoch> only_writer;
  bool is_written = false;
  /// For shared memory that one block has alone, by word: one more than the time of the barrier since which two warps
  /// have updated it. It is empty until they have.
  std::vector<Time> crowded_since;
  std::unordered_map<size_t, ReleaseSequence> released;  ///< By offset.
};

/// An earlier access that the current one races with.
struct Conflict {
  enum class Cause : uint8_t {
    kUnordered,
    kVolatile,
    kNarrowScope,
    kMixedSizes,
    kNoProxyFence,
    kNonCoherent,
    kUnfencedLock,
    kUnfencedUnlock,
  };

  Cause cause;
  ShadowCell earlier;  ///< With only the lanes that race.
  bool earlier_writes;
  size_t offset;
  Agent later_agent;
};

/// Checks and records the accesses of one instruction, by threads of one block or by work that they issue.
class ConflictChecker {
 public:
  using Listener = std::function<void(const Conflict&, uint32_t thread)>;

  ConflictChecker(const HappensBefore& order, const BlockClocks& block, const Semantics& semantics, uint32_t site,
                  Epoch epoch, const Listener& listener)
      : order_(order),
        block_(block),
        semantics_(semantics),
        listener_(listener),
        cell_{0, epoch.time, epoch.agent, site, 0, 0, 0, 0} {}

  /// The bytes that a write stores, if they are known, and its destination. Both are null for an atomic update.
  struct Value {
    const std::byte* stored = nullptr;
    const std::byte* memory = nullptr;
  };

  /// Chooses the thread for read(), check() and write().
  void set_thread(uint32_t thread) {
    thread_ = thread;
    cell_.warp = thread / kWarpSize;
    cell_.lanes = lane_bit(thread);
  }
  void read(AreaHistory& history, size_t offset, size_t size);
  /// Checks a read of one word, and does not record it.
  void check(AreaHistory& history, size_t offset);
  void write(AreaHistory& history, size_t offset, size_t size, Value value);
  /// Reads or writes for `lanes` in turn, as long as they are in `area`. Returns those that are left.
  Lanes access(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes);
  /// The same for an atomic update, but faster.
  Lanes update(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes);
  /// Only logs an access that cannot have raced so far. False if it has to be checked.
  bool defer(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes);

 private:
  void for_each_word(size_t offset, size_t size, const auto& visit);
  /// The fast path for a coalesced access by a whole warp. False if it has to be checked word by word.
  bool access_lines(AreaHistory& history, size_t offset, const WarpAccess& access);
  Lanes read_words(AreaHistory& history, const observe::Area& area, const WarpAccess& access, Lanes lanes);
  bool overwrite(AreaHistory& history, size_t word, const ShadowCell& common);
  /// The usual cases of an atomic's write_word(). False if it is none of them.
  bool update_word(AreaHistory& history, size_t word, bool is_private);
  bool is_like_update(const ShadowCell& earlier) const;
  void read_word(AreaHistory& history, size_t word);
  void write_word(AreaHistory& history, size_t word, Value value);
  void check_read(AreaHistory& history, size_t word);
  /// Leaves the word's latest cell free.
  void make_room(AccessHistory& reads, AccessHistory::Word& word);
  /// True if the write only repeats that of another thread.
  bool check_writes(AreaHistory& history, size_t word, Value value);
  void check_reads(AreaHistory& history, size_t word);

  Lanes unordered(const ShadowCell& earlier) const;
  bool is_plain() const { return !semantics_.is_strong() && semantics_.queue == Queue::kNone; }
  bool is_behind_barrier(const ShadowCell& earlier) const {
    return earlier.agent == block_.agent() && earlier.time < block_.barrier_time();
  }
  bool differs_in_size(const Semantics& other) const;
  bool is_morally_strong(const ShadowCell& earlier) const;
  /// Whether the two may meet with no order.
  bool tolerates(const ShadowCell& earlier) const;
  bool is_observed(AreaHistory& history, size_t word, const ShadowCell& write) const;
  bool repeats(const ShadowCell& earlier, Value value) const;
  bool replaces(const ShadowCell& earlier) const;
  bool adds_nothing_to(const ShadowCell& latest) const;
  void report(Conflict::Cause cause, ShadowCell earlier, Lanes lanes, bool earlier_writes, size_t word) const;

  const HappensBefore& order_;
  const BlockClocks& block_;
  const Semantics& semantics_;
  const Listener& listener_;
  ShadowCell cell_;
  uint32_t thread_ = 0;
  const WarpAccess* access_ = nullptr;
};

}  // namespace ptxrun::sanitize
