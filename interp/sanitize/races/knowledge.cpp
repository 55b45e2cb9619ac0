#include "interp/sanitize/races/knowledge.h"

#include <algorithm>

namespace ptxrun::sanitize {

using machine::kAllLanes;
using machine::kWarpSize;
using machine::ThreadSet;

const Knowledge& BlockKnowledge::of(uint32_t thread) const {
  static const Knowledge kNothing;
  return threads_.empty() || threads_[thread] == nullptr ? kNothing : *threads_[thread];
}

void BlockKnowledge::add_floors(uint32_t warp, View& view) const {
  view.accesses.raise(party_, floor_);
  if (warp_floors_[warp] > floor_) view.accesses.raise(party_, warp, kAllLanes, warp_floors_[warp]);
  if (met_at_[warp] > std::max(floor_, warp_floors_[warp])) view.ended.raise(party_, warp, kAllLanes, met_at_[warp]);
}

void BlockKnowledge::add_own_accesses(const ThreadSet& threads, View& view) {
  ++now_;
  for (const uint32_t warp : threads.warps()) {
    add_floors(warp, view);
    view.accesses.raise(party_, warp, threads[warp], now_);
  }
}

View BlockKnowledge::view_of(uint32_t thread) {
  View view = of(thread).known;
  add_own_accesses(only(thread), view);
  return view;
}

void BlockKnowledge::meet(uint32_t warp, Lanes members) {
  ++now_;
  if (members == kAllLanes) {
    met_at_[warp] = now_;
  } else {
    partial_meetings_.resize(size_t{warps_} * kWarpSize);
    for (const uint32_t lane : machine::SetBits(members)) partial_meetings_[warp * kWarpSize + lane] = {members, now_};
  }
  if (has_clocks()) compare_notes(ThreadSet::of(warp, members));
}

void BlockKnowledge::fence(const ThreadSet& threads, size_t scopes) {
  last_fence_ = ++now_;
  for (size_t scope = 0; scope < scopes; ++scope) {
    fenced_at_[scope].resize(size_t{warps_} * kWarpSize);
    threads.for_each([&](uint32_t thread) { fenced_at_[scope][thread] = now_; });
  }
  const auto fence_together = [&](const ThreadSet& some) {
    update(some, [&](Knowledge& knowledge) {
      View view = knowledge.known;
      add_floors(some.first_thread() / kWarpSize, view);
      std::fill_n(knowledge.fenced.begin(), scopes, view);
    });
  };
  if (std::max(std::ranges::max(warp_floors_), std::ranges::max(met_at_)) <= floor_) return fence_together(threads);
  for (const uint32_t warp : threads.warps()) fence_together(ThreadSet::of(warp, threads[warp]));
}

View BlockKnowledge::fenced(uint32_t thread, size_t scope) const {
  View view = of(thread).fenced[scope];
  if (!fenced_at_[scope].empty())
    view.accesses.raise(party_, thread / kWarpSize, Lanes{1} << thread % kWarpSize, fenced_at_[scope][thread]);
  return view;
}

void BlockKnowledge::gather_fences(const ThreadSet& threads, Knowledge& into) const {
  for (size_t scope = 0; scope < kScopes && !fenced_at_[scope].empty(); ++scope) {
    for (const uint32_t warp : threads.warps()) {
      const Time* const times = &fenced_at_[scope][size_t{warp} * kWarpSize];
      for (Lanes left = threads[warp], same = 0; left != 0; left &= ~same) {
        const Time time = times[machine::lowest(left)];
        same = 0;
        for (const uint32_t lane : machine::SetBits(left)) same |= times[lane] == time ? Lanes{1} << lane : 0;
        into.fenced[scope].accesses.raise(party_, warp, same, time);
      }
    }
  }
}

void BlockKnowledge::pass_on(const ThreadSet& threads, Knowledge& into) {
  gather(threads, into);
  gather_fences(threads, into);
  add_own_accesses(threads, into.known);
}

void BlockKnowledge::synchronize(const ThreadSet& threads, Knowledge from_others) {
  pass_on(threads, from_others);
  share(threads, std::move(from_others));
}

void BlockKnowledge::synchronize_warp(uint32_t warp) {
  share_all(ThreadSet::of(warp, kAllLanes), std::max(floor_, warp_floors_[warp]));
  warp_floors_[warp] = ++now_;
}

void BlockKnowledge::synchronize_block() {
  share_all(ThreadSet::first(warps_ * kWarpSize), floor_);
  floor_ = ++now_;
}

void BlockKnowledge::share_all(const ThreadSet& threads, Time last_shared) {
  if (last_fence_ <= last_shared) return compare_notes(threads);
  Knowledge all;
  gather(threads, all);
  gather_fences(threads, all);
  share(threads, std::move(all));
}

void BlockKnowledge::compare_notes(const ThreadSet& threads) {
  if (threads_.empty()) return;
  const Shared& first = threads_[threads.first_thread()];
  bool agree = true;
  threads.for_each([&](uint32_t thread) { agree &= threads_[thread] == first; });
  if (agree) return;
  Knowledge all;
  gather(threads, all);
  share(threads, std::move(all));
}

void BlockKnowledge::gather(const ThreadSet& threads, Knowledge& into) const {
  const Knowledge* last = nullptr;
  threads.for_each([&](uint32_t thread) {
    if (&of(thread) != last) into.join(*(last = &of(thread)));
  });
}

void BlockKnowledge::share(const ThreadSet& threads, Knowledge knowledge) {
  threads_.resize(size_t{warps_} * kWarpSize);
  const auto shared = std::make_shared<const Knowledge>(std::move(knowledge));
  threads.for_each([&](uint32_t thread) { threads_[thread] = shared; });
}

}  // namespace ptxrun::sanitize
