#pragma once

#include <unordered_set>

#include "interp/observe/area.h"
#include "interp/sanitize/taint/global_taints.h"
#include "interp/sanitize/taint/padding.h"
#include "interp/sanitize/taint/poison.h"

namespace ptxrun::sanitize {

/// The taints of memory in every state space, as one launch sees them. Memory other than global starts out defined.
class MemoryTaints {
 public:
  /// A byte of a shadow, and the thread that accesses it.
  struct Location {
    TaintShadow* shadow;
    uint64_t offset;
    Block* block;
    uint32_t thread;
    const std::byte* host;
    uint64_t base;  ///< The address of offset 0.

    uint64_t address() const { return base + offset; }
    Location operator+(size_t more) const { return {shadow, offset + more, block, thread, host + more, base}; }
    /// For another thread's pointer into the same area.
    Location moved_to(uint32_t other, const std::byte* at) const {
      return {shadow, offset + static_cast<uint64_t>(at - host), block, other, at, base};
    }
  };

  /// What the launch leaves in global memory stays in `carried`, unless that is null.
  MemoryTaints(const machine::LaunchConfig& config, GlobalTaints* carried)
      : config_(config), globals_(carried != nullptr ? *carried : own_globals_), is_carried_(carried != nullptr) {}
  ~MemoryTaints() { let_go_of_global_memory(); }
  MemoryTaints(const MemoryTaints&) = delete;
  MemoryTaints& operator=(const MemoryTaints&) = delete;

  Location find(Block& block, uint32_t thread, const std::byte* at) {
    for (const Entry* entry : recent_) {
      if (entry != nullptr && entry->area.holds(at))
        return {entry->shadow.get(), entry->area.offset_of(at), &block, thread, at, entry->area.region.base};
    }
    return look_up(block, thread, at);
  }
  Location find_local(Block& block, uint32_t thread, uint32_t address) {
    return on_stacks(block, thread, block.local.at(thread, address));
  }
  /// The stacks of a block are one area.
  Location on_stacks(Block& block, uint32_t thread, const std::byte* at) {
    const std::span<const std::byte> stacks = block.local.bytes();
    if (&block != stacks_owner_ || stacks.size() != current_stacks_->size()) switch_to(block);
    return {current_stacks_, static_cast<uint64_t>(at - stacks.data()), &block, thread, at, 0};
  }

  static bool is_defined(const Location& location, size_t size) {
    return location.shadow->is_defined(location.offset, size);
  }
  static void define(const Location& location, size_t size) { location.shadow->define(location.offset, size); }
  static void forget(const Location& location, size_t size) { location.shadow->forget(location.offset, size); }
  /// read() and write() take at most 16 bytes.
  Taint read(const Location& location, size_t size, const Site& site);
  void write(const Location& location, size_t size, const Taint& taint, const Site& site);
  void copy(const Location& from, const Location& to, size_t size, const Site& site);

  /// These bring the shadow of poisoned memory up to date, before it is read.
  void find_poison(const Location& start, const WarpAccess& access);
  void find_poison(const Location& location, size_t size);

  void on_malloc(const Location& block, const Site& site);
  void on_free(const machine::Region& block);
  /// While the launch does not run, global memory may be freed, and the host may write what it can reach.
  void let_go_of_global_memory();

  /// What a report says of an origin.
  History history_of(const Origin& origin);

  /// Visits each word of an output in which a thread has left a taint. If taints are carried, the only outputs are
  /// those that the host can read unseen.
  using OutputVisit = std::function<void(const TaintShadow::Stored& stored, uint64_t address, Hole around)>;
  void for_each_tainted_output(const OutputVisit& visit) const;

 private:
  struct Entry {
    observe::Area area;
    std::shared_ptr<TaintShadow> shadow;
  };

  Location look_up(Block& block, uint32_t thread, const std::byte* at);
  void switch_to(const Block& block);
  Origin origin_of(const Location& location, const Site& site);
  const std::shared_ptr<const History>& history_of_store(const Origin& origin, const Actor& writer);
  static void mark_poison(const Location& location, size_t size, PoisonFinder& finder);

  const machine::LaunchConfig& config_;
  GlobalTaints own_globals_;
  GlobalTaints& globals_;
  bool is_carried_;

  std::map<const std::byte*, Entry> entries_;  ///< By the start of each area.
  std::array<const Entry*, 4> recent_{};
  size_t misses_ = 0;
  std::map<uint64_t, const TaintShadow*> outputs_;  ///< By address, those in which a taint has been stored.

  std::unordered_map<const Block*, TaintShadow> stacks_;
  const Block* stacks_owner_ = nullptr;
  TaintShadow* current_stacks_ = nullptr;

  bool is_guessing_ = false;  ///< The latest poison was found among too few words to be certain.
  /// An address in shared or local memory has to be described while its block or frame still exists.
  std::map<std::pair<const Site*, uint64_t>, std::string> names_;
  /// By the store, the read, and the allocation that was read or the cause that it held.
  std::map<std::tuple<const Site*, const Site*, uintptr_t>, std::shared_ptr<const History>> stores_;
  std::unordered_set<std::shared_ptr<const History>> histories_;  ///< Those that origins point to.
  std::unordered_map<const Site*, History::Event> mallocs_;
};

}  // namespace ptxrun::sanitize
