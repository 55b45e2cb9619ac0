// Threads may take a lock in either order, and happens-before tests only the hand-over that took place. So two
// conflicting accesses that only their lock orders must each have a fence after the lock and one before the unlock, of
// a scope that holds both threads. A lock is a word that a thread swaps, and later sets back.
#include "interp/sanitize/races/locks.h"

#include "interp/observe/touches.h"

namespace ptxrun::sanitize {
namespace {

class LockCheck final : public machine::Observer {
 public:
  LockCheck(HappensBefore& order, Flags& flags, Reports& reports) : order_(order), flags_(flags), reports_(reports) {}

  void on_launch(Grid& /*grid*/) override {
    held_.clear();
    guarded_ = {};
  }
  machine::Interest interest_in(const Site& site) override {
    const Semantics& semantics = order_.semantics_at(site.number);
    if (!order_.kernel().has_locks) return {};
    return {.before = semantics.has(Effect::kFence),
            .accesses = !semantics.cannot_race && observe::is_data_access(*site.instruction)};
  }
  void on_block_end(Block& block) override { held_.erase(&block); }

  void before(const Site& site, const Step& step) override {
    const auto held = held_.find(&step.block);
    if (held == held_.end()) return;
    step.threads.for_each([&](uint32_t thread) {
      for (Section& section : held->second[thread]) section.fence(order_.semantics_at(site.number));
    });
  }

  void on_access(const Site& site, const Step& step, const WarpAccess& access) override {
    if (access.shape.pattern == machine::AccessShape::Pattern::kStacks) return;
    if (const auto held = held_.find(&step.block); held != held_.end()) {
      for (const uint32_t lane : SetBits(access.lanes)) {
        std::vector<Section>& sections = held->second[access.warp * kWarpSize + lane];
        if (!sections.empty()) access_within(sections, site, step.block, access, lane);
      }
    }
    if (order_.semantics_at(site.number).may_lock && access.size <= sizeof(uint64_t))
      try_locks(site, step.block, access);
  }

 private:
  // A swap that is never set back, as in a hash table, looks like a lock that is still held. These bound its cost.
  static constexpr size_t kMostLocksHeld = 3;
  static constexpr size_t kMostAccessesInSection = 32;
  static constexpr size_t kMostGuardedAddresses = 1 << 16;

  /// How many scopes a thread's fences cover, from the block's on.
  using Reach = uint8_t;
  static Reach reach_of(Scope scope) { return static_cast<Reach>(static_cast<int>(scope) + 1); }

  struct Guarded {
    Race::Access access;
    Time time;
    const std::byte* at;
    const std::byte* lock;
    Reach acquired;  ///< Between the lock and the access.
    Reach released = 0;
    Agent owner = 0;  ///< One more than the agent whose shared memory it is, or zero.
  };

  /// One thread's time with a lock.
  struct Section {
    const std::byte* lock;
    uint64_t free_value;
    // What happened before the thread took the lock.
    VectorClock known;
    Time barrier_time;
    Time warp_barrier_time;
    Reach acquired = 0;
    std::vector<Guarded> accesses = {};

    void fence(const Semantics& semantics) {
      const Reach reach = reach_of(semantics.scope);
      if (semantics.has(Effect::kAcquire)) acquired = std::max(acquired, reach);
      if (!semantics.has(Effect::kRelease)) return;
      for (Guarded& each : accesses) each.released = std::max(each.released, reach);
    }
    bool follows(const Race::Access& own, const Guarded& other) const {
      const auto& [site, agent, warp, lanes, writes] = other.access;
      const bool is_own_warp = agent == own.agent && warp == own.warp;
      return (agent == own.agent && other.time < barrier_time) ||
             (is_own_warp && (lanes == own.lanes || other.time < warp_barrier_time)) ||
             known.unordered(agent, warp, lanes, other.time) == 0;
    }
  };

  static uint64_t word_at(const std::byte* at, uint32_t size) {
    uint64_t word = 0;
    std::memcpy(&word, at, std::min<size_t>(size, sizeof word));
    return word;
  }

  /// What a store, an exchange or a compare-and-swap is about to leave in memory. Nothing for another atomic.
  static std::optional<uint64_t> value_left(const Site& site, const Block& block, const WarpAccess& access,
                                            uint32_t lane) {
    const ir::Instruction& instruction = *site.instruction;
    const auto operand = [&](std::string_view name) {
      const Uint128 value = value_of(instruction.operand(name)->values.front(), block, access.warp * kWarpSize + lane);
      return static_cast<uint64_t>(value) & low_bits(8 * access.size);
    };
    if (!instruction.has(Effect::kAtomic) || instruction.has(Effect::kExchange)) return operand("b");
    if (!instruction.has(Effect::kCompareAndSwap)) return std::nullopt;
    const uint64_t present = word_at(access.at[lane], access.size);
    return present == operand("b") ? operand("c") : present;
  }

  void try_locks(const Site& site, Block& block, const WarpAccess& access) {
    WarpCells<const std::byte*> taken{};
    for (const uint32_t lane : SetBits(access.lanes)) {
      const std::byte* const lock = access.at[lane];
      const uint64_t present = word_at(lock, access.size);
      const bool may_be_free = present == 0 || (site.instruction->has(Effect::kCompareAndSwap) &&
                                                (present == 1 || present == low_bits(8 * access.size)));
      if (!may_be_free || std::ranges::count(taken, lock) != 0 || value_left(site, block, access, lane) == present)
        continue;
      taken[lane] = lock;
      const uint32_t thread = access.warp * kWarpSize + lane;
      const BlockClocks& clocks = order_.clocks_of(block);
      std::vector<Section>& sections = held_.try_emplace(&block, block.config.threads.volume()).first->second[thread];
      if (sections.size() == kMostLocksHeld) sections.erase(sections.begin());
      sections.push_back({lock, present, clocks.of(thread).ordered.accesses, clocks.barrier_time(),
                          clocks.warp_barrier_time(access.warp)});
      sections.back().fence(order_.semantics_at(site.number));
    }
  }

  void access_within(std::vector<Section>& sections, const Site& site, Block& block, const WarpAccess& access,
                     uint32_t lane) {
    const Semantics& semantics = order_.semantics_at(site.number);
    const BlockClocks& clocks = order_.clocks_of(block);
    const bool writes = access.direction != Direction::kRead;
    const bool needs_lock = !semantics.is_strong() || (semantics.is_volatile && !semantics.expects_others);
    std::erase_if(sections, [&](Section& section) {
      // After a barrier, the lock is held for other threads too, and they may fence for it.
      if (clocks.barrier_time() != section.barrier_time ||
          (clocks.warp_barrier_time(access.warp) != section.warp_barrier_time && !order_.kernel().in_lockstep))
        return true;
      section.fence(semantics);
      if (access.at[lane] == section.lock) {
        if (writes && value_left(site, block, access, lane).value_or(section.free_value) == section.free_value)
          unlock(block, section);
        return writes;
      }
      if (needs_lock && section.accesses.size() < kMostAccessesInSection) {
        section.accesses.push_back({{&site, clocks.agent(), access.warp, Lanes{1} << lane, writes},
                                    clocks.now(),
                                    access.at[lane],
                                    section.lock,
                                    section.acquired});
      }
      return false;
    });
  }

  void unlock(Block& block, Section& section) {
    for (Guarded& own : section.accesses) {
      const std::optional<observe::Area> area = observe::area_of(block, own.at);
      if (!area || (guarded_.size() == kMostGuardedAddresses && !guarded_.contains(own.at))) continue;
      if (area->owner != nullptr) own.owner = order_.clocks_of(*area->owner).agent() + 1;
      std::vector<Guarded>& earlier = guarded_[own.at];
      std::erase_if(earlier, [&](const Guarded& other) { return other.owner != own.owner || other.lock != own.lock; });
      for (const Guarded& other : earlier) check(block, *area, section, own, other);
    }
    for (const Guarded& own : section.accesses) {
      const auto earlier = guarded_.find(own.at);
      if (earlier == guarded_.end()) continue;
      std::erase_if(earlier->second, [&](const Guarded& other) { return other.access.site == own.access.site; });
      earlier->second.push_back(own);
    }
  }

  void check(Block& block, const observe::Area& area, const Section& section, const Guarded& own,
             const Guarded& other) {
    const Reach needed = reach_of(order_.distance(own.access.agent, other.access.agent));
    const bool is_acquired = std::min(own.acquired, other.acquired) >= needed;
    const bool is_released = std::min(own.released, other.released) >= needed;
    if ((is_acquired && is_released) || !(own.access.writes || other.access.writes) ||
        section.follows(own.access, other))
      return;
    const Race race{is_acquired ? Conflict::Cause::kUnfencedUnlock : Conflict::Cause::kUnfencedLock,
                    own.access,
                    other.access,
                    &block.config,
                    area.owner,
                    own.at,
                    area.address_of(own.at)};
    const bool are_volatile = order_.semantics_at(own.access.site->number).is_volatile &&
                              order_.semantics_at(other.access.site->number).is_volatile;
    are_volatile ? flags_.report_unless_polled(race) : report_race(order_, race, reports_);
  }

  HappensBefore& order_;
  Flags& flags_;
  Reports& reports_;
  std::map<const Block*, std::vector<std::vector<Section>>> held_;  ///< By thread.
  /// By address: the latest access of each site, in a section that has ended.
  std::unordered_map<const std::byte*, std::vector<Guarded>> guarded_;
};

}  // namespace

Check lock_check(HappensBefore& order, Flags& flags, Reports& reports) {
  return std::make_unique<LockCheck>(order, flags, reports);
}

}  // namespace ptxrun::sanitize
