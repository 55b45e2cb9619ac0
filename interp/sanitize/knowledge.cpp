#include "interp/sanitize/knowledge.h"

#include <algorithm>

namespace ptxrun::sanitize {

using machine::kAllLanes;
using machine::kWarpSize;
using machine::ThreadSet;

const Knowledge& BlockKnowledge::of(uint32_t thread) const {
  static const Knowledge kNothing;
  return threads_.empty() || threads_[thread] == nullptr ? kNothing : *threads_[thread];
}

void BlockKnowledge::add_own_accesses(const ThreadSet& threads, Clock& clock) {
  ++now_;
  clock.raise(party_, floor_);
  for (const uint32_t warp : threads.warps()) {
    clock.raise(party_, warp, threads[warp], now_);
    if (warp_floors_[warp] > floor_) clock.raise(party_, warp, kAllLanes, warp_floors_[warp]);
  }
}

void BlockKnowledge::pass_on(const ThreadSet& threads, Knowledge& into) {
  gather(threads, into);
  add_own_accesses(threads, into.known.accesses);
}

void BlockKnowledge::synchronize(const ThreadSet& threads, Knowledge from_others) {
  pass_on(threads, from_others);
  share(threads, std::move(from_others));
}

void BlockKnowledge::synchronize_warp(uint32_t warp) {
  warp_floors_[warp] = ++now_;
  compare_notes(ThreadSet::of(warp, kAllLanes));
}

void BlockKnowledge::synchronize_block() {
  floor_ = ++now_;
  compare_notes(ThreadSet::first(warps_ * kWarpSize));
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
