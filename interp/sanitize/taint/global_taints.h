#pragma once

#include "interp/sanitize/taint/taint_shadow.h"

namespace ptxrun::sanitize {

/// The shadows of the allocations that have been touched. A driver keeps one for all its launches and copies.
class GlobalTaints {
 public:
  using Allocation = machine::GlobalMemory::Allocation;

  virtual ~GlobalTaints() = default;

  /// It takes over the ranges that the allocation itself has marked as unwritten.
  const std::shared_ptr<TaintShadow>& shadow_of(machine::GlobalMemory& memory, const Allocation& allocation);
  /// Null if it has none yet.
  TaintShadow* find(const Allocation& allocation) const;
  /// For the allocation that starts at `address`, when it is freed.
  void erase(uint64_t address) { entries_.erase(address); }
  /// A kernel that may store to surfaces is starting. No observer is told where it does.
  virtual void on_surface_stores() {}

 protected:
  virtual std::shared_ptr<TaintShadow> make_shadow(const Allocation& allocation);

 private:
  struct Entry {
    const std::byte* host = nullptr;
    std::shared_ptr<TaintShadow> shadow;

    bool is_for(const machine::Region& region) const { return host == region.host && shadow->size() == region.size; }
  };

  void drop_freed(const machine::GlobalMemory& memory);

  std::unordered_map<uint64_t, Entry> entries_;  ///< By address.
  size_t next_sweep_ = 0;
};

}  // namespace ptxrun::sanitize
