#include "interp/sanitize/taint/global_taints.h"

namespace ptxrun::sanitize {

std::shared_ptr<TaintShadow> GlobalTaints::make_shadow(const Allocation& allocation) {
  return std::make_shared<TaintShadow>(isa::Space::kGlobal, allocation.region.size);
}

const std::shared_ptr<TaintShadow>& GlobalTaints::shadow_of(machine::GlobalMemory& memory,
                                                            const Allocation& allocation) {
  const machine::Region& region = allocation.region;
  if (find(allocation) == nullptr) {
    if (entries_.size() >= next_sweep_) drop_freed(memory);
    Entry entry{region.host, make_shadow(allocation)};
    entries_[region.base] = std::move(entry);
  }
  const std::shared_ptr<TaintShadow>& shadow = entries_[region.base].shadow;
  machine::Shadow& ranges = memory.shadow_at(region.base);
  ranges.for_each_unwritten(region.base, region.size,
                            [&](uint64_t offset, uint64_t size) { shadow->forget(offset, size); });
  ranges.mark_all_written();
  return shadow;
}

TaintShadow* GlobalTaints::find(const Allocation& allocation) const {
  const auto found = entries_.find(allocation.region.base);
  return found != entries_.end() && found->second.is_for(allocation.region) ? found->second.shadow.get() : nullptr;
}

/// Variables and arrays are freed with no call of erase().
void GlobalTaints::drop_freed(const machine::GlobalMemory& memory) {
  constexpr size_t kFewestToSweep = 64;
  std::erase_if(entries_, [&](const auto& entry) { return !entry.second.is_for(memory.region_near(entry.first)); });
  next_sweep_ = 2 * entries_.size() + kFewestToSweep;
}

}  // namespace ptxrun::sanitize
