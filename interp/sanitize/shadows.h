#pragma once

#include "interp/observe/area.h"
#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

/// A Shadow, made from its Area on first use, for each allocation and each block's shared memory.
template <class Shadow>
class Shadows {
 public:
  struct Entry {
    observe::Area area;
    Shadow shadow;

    explicit Entry(const observe::Area& of) : area(of), shadow(of) {}
  };

  /// Null for local memory.
  Entry* find(Block& block, const std::byte* at) {
    for (Entry* entry : recent_) {
      if (entry != nullptr && entry->area.holds(at)) return entry;
    }
    const std::optional<observe::Area> area = observe::area_of(block, at);
    if (!area) return nullptr;
    return recent_[misses_++ % recent_.size()] = &entries_.try_emplace(area->region.host, *area).first->second;
  }

  void for_each(const auto& visit) const {
    for (const auto& [host, entry] : entries_) visit(entry.shadow);
  }

  /// Drops the shadow of the memory that starts at `host`, when that is freed or another block takes it over.
  void forget(const std::byte* host) {
    if (entries_.erase(host) != 0) recent_ = {};
  }

 private:
  std::map<const std::byte*, Entry> entries_;
  std::array<Entry*, 4> recent_{};
  size_t misses_ = 0;
};

}  // namespace ptxrun::sanitize
