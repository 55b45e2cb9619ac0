#include "interp/sanitize/races/block_clocks.h"

namespace ptxrun::sanitize {

const ThreadClocks& BlockClocks::of(uint32_t thread) const {
  static const ThreadClocks kEmpty;
  return threads_.empty() || threads_[thread] == nullptr ? kEmpty : *threads_[thread];
}

Lanes BlockClocks::unobserved(uint32_t thread, Agent agent, uint32_t warp, Lanes lanes, Time time) const {
  for (const View& view : of(thread).observed) {
    if (lanes != 0 && view.accesses) lanes = view.accesses.unordered(agent, warp, lanes, time);
  }
  return lanes;
}

void BlockClocks::add_barrier_times(uint32_t warp, View& view) const {
  view.accesses.raise(agent_, barrier_time_);
  if (warp_barrier_times_[warp] > barrier_time_)
    view.accesses.raise(agent_, warp, kAllLanes, warp_barrier_times_[warp]);
  if (collective_times_[warp] > std::max(barrier_time_, warp_barrier_times_[warp]))
    view.completed.raise(agent_, warp, kAllLanes, collective_times_[warp]);
}

void BlockClocks::add_own_accesses(const ThreadSet& threads, View& view) {
  ++now_;
  for (const uint32_t warp : threads.warps()) {
    add_barrier_times(warp, view);
    view.accesses.raise(agent_, warp, threads[warp], now_);
  }
}

View BlockClocks::gather_views(const ThreadSet& threads, const auto& view_in) const {
  View view;
  const ThreadClocks* last = nullptr;
  threads.for_each([&](uint32_t thread) {
    if (&of(thread) != last) view.join(view_in(*(last = &of(thread))));
  });
  return view;
}

View BlockClocks::view_of(const ThreadSet& threads) {
  View view = gather_views(threads, [](const ThreadClocks& clocks) -> const View& { return clocks.ordered; });
  add_own_accesses(threads, view);
  return view;
}

void BlockClocks::run_collective(uint32_t warp, Lanes members) {
  ++now_;
  if (members == kAllLanes) {
    collective_times_[warp] = now_;
  } else {
    partial_collectives_.resize(size_t{warps_} * kWarpSize);
    for (const uint32_t lane : SetBits(members)) partial_collectives_[warp * kWarpSize + lane] = {members, now_};
  }
  if (has_clocks()) join_clocks(ThreadSet::of(warp, members), false);
}

void BlockClocks::fence(const ThreadSet& threads, size_t scopes) {
  last_fence_ = ++now_;
  for (size_t scope = 0; scope < scopes; ++scope) {
    fenced_at_[scope].resize(size_t{warps_} * kWarpSize);
    threads.for_each([&](uint32_t thread) { fenced_at_[scope][thread] = now_; });
  }
  const auto fence_together = [&](const ThreadSet& some) {
    update(some, [&](ThreadClocks& clocks) {
      View view = clocks.ordered;
      add_barrier_times(some.first_thread() / kWarpSize, view);
      std::fill_n(clocks.fenced.begin(), scopes, view);
    });
  };
  if (std::max(std::ranges::max(warp_barrier_times_), std::ranges::max(collective_times_)) <= barrier_time_)
    return fence_together(threads);
  for (const uint32_t warp : threads.warps()) fence_together(ThreadSet::of(warp, threads[warp]));
}

View BlockClocks::fenced(const ThreadSet& threads, size_t scope) const {
  View view = gather_views(threads, [&](const ThreadClocks& clocks) -> const View& { return clocks.fenced[scope]; });
  add_fenced_accesses(threads, scope, view);
  return view;
}

void BlockClocks::add_fenced_accesses(const ThreadSet& threads, size_t scope, View& view) const {
  if (fenced_at_[scope].empty()) return;
  for (const uint32_t warp : threads.warps()) {
    const Time* const times = &fenced_at_[scope][size_t{warp} * kWarpSize];
    for (Lanes left = threads[warp], same = 0; left != 0; left &= ~same) {
      const Time time = times[lowest(left)];
      same = 0;
      for (const uint32_t lane : SetBits(left)) same |= times[lane] == time ? Lanes{1} << lane : 0;
      view.accesses.raise(agent_, warp, same, time);
    }
  }
}

void BlockClocks::gather_fences(const ThreadSet& threads, ThreadClocks& into) const {
  for (size_t scope = 0; scope < kScopes; ++scope) add_fenced_accesses(threads, scope, into.fenced[scope]);
}

void BlockClocks::release_into(const ThreadSet& threads, ThreadClocks& into) {
  gather(threads, into);
  gather_fences(threads, into);
  add_own_accesses(threads, into.ordered);
}

void BlockClocks::synchronize(const ThreadSet& threads, ThreadClocks from_others) {
  release_into(threads, from_others);
  share(threads, std::move(from_others));
}

void BlockClocks::synchronize_warp(uint32_t warp) {
  join_clocks(ThreadSet::of(warp, kAllLanes), last_fence_ > std::max(barrier_time_, warp_barrier_times_[warp]));
  warp_barrier_times_[warp] = ++now_;
}

void BlockClocks::synchronize_block() {
  join_clocks(ThreadSet::first(warps_ * kWarpSize), last_fence_ > barrier_time_);
  barrier_time_ = ++now_;
}

void BlockClocks::join_clocks(const ThreadSet& threads, bool with_fences) {
  if (threads_.empty()) return;
  const Shared& first = threads_[threads.first_thread()];
  bool are_equal = true;
  threads.for_each([&](uint32_t thread) { are_equal &= threads_[thread] == first; });
  if (are_equal && !with_fences) return;
  ThreadClocks all;
  gather(threads, all);
  if (with_fences) gather_fences(threads, all);
  share(threads, std::move(all));
}

void BlockClocks::gather(const ThreadSet& threads, ThreadClocks& into) const {
  const ThreadClocks* last = nullptr;
  threads.for_each([&](uint32_t thread) {
    if (&of(thread) != last) into.join(*(last = &of(thread)));
  });
}

void BlockClocks::share(const ThreadSet& threads, ThreadClocks clocks) {
  threads_.resize(size_t{warps_} * kWarpSize);
  const auto shared = std::make_shared<const ThreadClocks>(std::move(clocks));
  threads.for_each([&](uint32_t thread) { threads_[thread] = shared; });
}

}  // namespace ptxrun::sanitize
