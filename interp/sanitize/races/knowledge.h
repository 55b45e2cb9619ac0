// Which accesses come before a thread's next one, in causality order.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "interp/machine/grid.h"
#include "interp/sanitize/races/clock.h"
#include "interp/sanitize/races/semantics.h"

namespace ptxrun::sanitize {

inline machine::ThreadSet only(uint32_t thread) {
  return machine::ThreadSet::of(thread / machine::kWarpSize, Lanes{1} << thread % machine::kWarpSize);
}

/// What a release passes to an acquire.
struct View {
  Clock accesses;
  Clock proxied;  ///< Those of them that fence.proxy.async has followed.
  /// Accesses that are over, though nothing has released what they stored. Libraries hand a buffer back to another
  /// block by an arrival that is relaxed, or of the block's scope.
  Clock ended;

  explicit operator bool() const { return accesses || proxied || ended; }
  bool operator==(const View&) const = default;
  void join(const View& other) {
    accesses.join(other.accesses);
    proxied.join(other.proxied);
    ended.join(other.ended);
  }
  void join_as_ended(const View& other) {
    ended.join(other.accesses);
    ended.join(other.ended);
  }
};

/// What a barrier passes on. With `fence.sc`, a pattern may have its fence in one thread and its access in another.
struct Knowledge {
  View known;
  std::array<View, kScopes> fenced;    ///< What a strong write releases, thanks to an earlier fence.
  std::array<View, kScopes> observed;  ///< What a fence acquires, thanks to an earlier strong read.

  bool operator==(const Knowledge&) const = default;
  void join(const Knowledge& other) {
    known.join(other.known);
    for (size_t scope = 0; scope < kScopes; ++scope) {
      fenced[scope].join(other.fenced[scope]);
      observed[scope].join(other.observed[scope]);
    }
  }
};

/// The knowledge of one block's threads. Barriers of the block or of a whole warp only move a floor, below which all of
/// its accesses are known, so most kernels need no clocks.
class BlockKnowledge {
 public:
  BlockKnowledge(Party party, uint32_t warps) : party_(party), warps_(warps) {}

  Party party() const { return party_; }
  /// For an access that is made now.
  Time now() const { return now_; }
  Time floor() const { return floor_; }
  /// For an access that is part of the warp's latest meeting, and so known to all its lanes.
  Time before_meeting(uint32_t warp) const { return warp_floors_[warp] - 1; }
  /// False while no thread has fenced, or knows more than the floors say.
  bool has_clocks() const { return !threads_.empty(); }

  /// Those of a warp's `lanes` whose accesses at `time` are not known to come before `thread`'s next.
  Lanes unknown(uint32_t thread, Party party, uint32_t warp, Lanes lanes, Time time) const {
    if (party == party_) {
      if (time < floor_) return 0;
      if (warp == thread / machine::kWarpSize) {
        lanes &= ~(Lanes{1} << thread % machine::kWarpSize);
        if (lanes == 0 || time < warp_floors_[warp]) return 0;
      }
    }
    return threads_.empty() ? lanes : of(thread).known.accesses.unknown(party, warp, lanes, time);
  }

  /// The same, where it is enough that the accesses are over.
  Lanes not_ended(uint32_t thread, Party party, uint32_t warp, Lanes lanes, Time time) const {
    if (party == party_ && warp == thread / machine::kWarpSize) {
      if (time < met_at_[warp]) return 0;
      if (!partial_meetings_.empty() && time < partial_meetings_[thread].time)
        lanes &= ~partial_meetings_[thread].members;
    }
    lanes = unknown(thread, party, warp, lanes, time);
    return lanes == 0 || threads_.empty() ? lanes : of(thread).known.ended.unknown(party, warp, lanes, time);
  }

  const Knowledge& of(uint32_t thread) const;
  /// Adds to `view` what the threads know only by the floors, and all that they have done.
  void add_own_accesses(const machine::ThreadSet& threads, View& view);
  /// All that a release by the thread would pass on.
  View view_of(uint32_t thread);
  /// Adds to `into` all that the threads know or have done.
  void pass_on(const machine::ThreadSet& threads, Knowledge& into);

  /// A release fence for the first `scopes` scopes.
  void fence(const machine::ThreadSet& threads, size_t scopes);
  /// What a strong write by the thread releases, thanks to a fence.
  View fenced(uint32_t thread, size_t scope) const;

  /// Calls `change(Knowledge&)`, once for each run of threads that know the same.
  template <class Change>
  void update(const machine::ThreadSet& threads, const Change& change) {
    threads_.resize(size_t{warps_} * machine::kWarpSize);
    std::optional<Shared> before;
    Shared after;
    threads.for_each([&](uint32_t thread) {
      if (before != threads_[thread]) {
        before = threads_[thread];
        Knowledge changed = of(thread);
        change(changed);
        after = changed == of(thread) ? *before : std::make_shared<const Knowledge>(std::move(changed));
      }
      threads_[thread] = after;
    });
  }

  /// Each of them learns what the others know or have done.
  void synchronize(const machine::ThreadSet& threads, Knowledge from_others = {});
  /// The same for a whole warp or block, threads that have exited included.
  void synchronize_warp(uint32_t warp);
  void synchronize_block();
  /// A shuffle or a vote releases no stores. But libraries count on it to show that loads are over, and to pass on
  /// what one lane has acquired.
  void meet(uint32_t warp, Lanes members);

 private:
  struct Meeting {
    Lanes members = 0;
    Time time = 0;
  };
  using Shared = std::shared_ptr<const Knowledge>;

  void add_floors(uint32_t warp, View& view) const;
  void gather(const machine::ThreadSet& threads, Knowledge& into) const;
  void gather_fences(const machine::ThreadSet& threads, Knowledge& into) const;
  /// Goes through the fences only if there has been one since `last_shared`.
  void share_all(const machine::ThreadSet& threads, Time last_shared);
  void compare_notes(const machine::ThreadSet& threads);
  void share(const machine::ThreadSet& threads, Knowledge knowledge);

  Party party_;
  uint32_t warps_;
  Time now_ = 0;
  Time floor_ = 0;
  Time last_fence_ = 0;
  std::array<Time, machine::kMaxWarps> warp_floors_{};
  std::array<Time, machine::kMaxWarps> met_at_{};  ///< The whole warp.
  std::vector<Meeting> partial_meetings_;          ///< Each thread's latest.
  std::vector<Shared> threads_;                    ///< Empty, or null, until there is something to know.
  /// When each thread last fenced. It is kept apart, so that threads that fence together still know the same.
  std::array<std::vector<Time>, kScopes> fenced_at_;
};

}  // namespace ptxrun::sanitize
