// A happens-before race detector. Each access is checked against the shadow cells of its words, and then recorded there
// with its epoch. Every report is a race in the run that was observed. Races can be missed, because a word keeps about
// 64 earlier warp reads and as many writes, and because a cell that has been reported may be replaced.
#include <fmt/format.h>

#include "interp/sanitize/checks.h"
#include "interp/sanitize/races/early_exits.h"
#include "interp/sanitize/races/locks.h"
#include "interp/sanitize/races/look_back.h"
#include "interp/sanitize/races/round_trips.h"
#include "interp/sanitize/races/tensor_races.h"
#include "interp/sanitize/races/unused_loads.h"
#include "interp/sanitize/shadows.h"
#include "support/errors.h"

namespace ptxrun::sanitize {
namespace {

class RaceDetector final : public machine::Observer {
 public:
  RaceDetector(HappensBefore& order, EarlyExits& exits, Flags& flags, UnusedLoads& unused, const LookBack& look_back,
               const Reports& reports)
      : order_(order), exits_(exits), flags_(flags), unused_(unused), look_back_(look_back), reports_(reports) {}

  void on_launch(Grid& grid) override {
    if (grid.config.kernel.sites.size() >> kSiteBits != 0)
      throw CannotRunHere(fmt::format("the sanitizer takes kernels of at most {} instructions", 1 << kSiteBits));
    in_lockstep_ = grid.config.kernel.analysis<KernelSemantics>().in_lockstep;
    histories_ = {};
    last_synchronized_ = 0;
    races_by_site_.clear();
    round_trips_.on_launch();
  }
  void on_resume(Grid& /*grid*/) override { round_trips_.on_resume(); }
  machine::Interest interest_in(const Site& site) override {
    return {.accesses = !order_.semantics_at(site.number).cannot_race};
  }
  void on_finish(Grid& /*grid*/) override { histories_ = {}; }
  void on_block_end(Block& block) override { histories_.forget(block.shared.data()); }

  void on_access(const Site& site, const Step& step, const WarpAccess& access) override {
    // A race costs many times what an access does, and more of them would only raise a count.
    constexpr uint64_t kMostRaces = 1 << 16;
    if (site.number < races_by_site_.size() && races_by_site_[site.number] >= kMostRaces) return;
    const uint64_t before = reports_.additions();
    check_used_bytes(site, step, access);
    // Other accesses may depend on the order that this one gives.
    const Semantics& semantics = order_.semantics_at(site.number);
    if (reports_.additions() == before || in_lockstep_ || semantics.has(Effect::kWarp, Effect::kWarpgroup) ||
        (semantics.is_strong() && (!semantics.is_volatile || order_.kernel().has_polls)))
      return;
    if (site.number >= races_by_site_.size()) races_by_site_.resize(site.number + 1);
    races_by_site_[site.number] += reports_.additions() - before;
  }

  void check_used_bytes(const Site& site, const Step& step, const WarpAccess& access) {
    const Semantics& semantics = order_.semantics_at(site.number);
    if (access.shape.pattern == machine::AccessShape::Pattern::kStacks && !in_lockstep_) return;
    uint32_t bytes = semantics.used_bytes & static_cast<uint32_t>(low_bits(access.size));
    if (semantics.used_bytes == kAllBytes) return check(site, step, access);
    if (defer(site, step, access)) return;
    // The compiler has widened the load, so each run of bytes that the program uses is an access of its own.
    while (bytes != 0) {
      const uint32_t offset = lowest(bytes);
      const auto size = static_cast<uint32_t>(std::countr_one(bytes >> offset));
      WarpCells<std::byte*> at{};
      for (const uint32_t lane : SetBits(access.lanes)) at[lane] = access.at[lane] + offset;
      check(site, step, {access.direction, size, access.warp, access.lanes, at});
      bytes &= ~static_cast<uint32_t>(low_bits(offset + size));
    }
  }

  void check(const Site& site, const Step& step, const WarpAccess& access) {
    const Semantics& semantics = order_.semantics_at(site.number);
    BlockClocks& block = order_.clocks_of(step.block);
    if (semantics.has(Effect::kWarp, Effect::kWarpgroup) || in_lockstep_) synchronize_once(step, access.warp, block);
    for (Lanes lanes = access.lanes; lanes != 0;) {
      Entry* const entry = histories_.find(step.block, access.at[lowest(lanes)]);
      if (entry == nullptr || !entry->area.region.writable) {
        lanes &= lanes - 1;
        continue;
      }
      current_ = {&site, &step.block, &entry->area, access.direction};
      const ReleaseSequence* const returned =
          semantics.is_poll ? round_trips_.seen_by_poll(entry->area, histories_) : nullptr;
      if (returned != nullptr) order_.read(block, ThreadSet::of(access.warp, lanes), semantics, *returned);
      const bool may_order = semantics.is_strong() && !semantics.is_mbarrier && order_.kernel().has_observers &&
                             (!entry->shadow.released.empty() || semantics.has(Effect::kRelease) || block.has_clocks());
      lanes &=
          ~(may_order ? access_with_ordering(*entry, access, lanes) : access_without_ordering(*entry, access, lanes));
    }
  }

  void on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) override {
    if (copy.from != nullptr) copy_part(site, step, copy, Direction::kRead);
    copy_part(site, step, copy, copy.reduces ? Direction::kAtomic : Direction::kWrite);
    if (copy.mbarrier == nullptr) return;
    // The copy will signal the mbarrier, which must have been initialized by now.
    Semantics signal;
    signal.add(Effect::kStrong);
    Entry& entry = *histories_.find(step.block, copy.mbarrier);
    current_ = {&site, &step.block, &entry.area, Direction::kAtomic};
    checker_for(step, copy.thread, site, signal).check(entry.shadow, entry.area.offset_of(copy.mbarrier));
  }

  /// To free memory is to write all of it.
  void on_free(const Step& step, uint32_t thread, uint64_t address) override {
    const machine::Region region = step.block.config.memory.region_near(address);
    Entry* const entry = region.base == address ? histories_.find(step.block, region.host) : nullptr;
    if (entry == nullptr) return;
    const Site& site = *step.block.here().op().site;
    current_ = {&site, &step.block, &entry->area, Direction::kWrite};
    checker_for(step, thread, site, order_.semantics_at(site.number)).write(entry->shadow, 0, region.size, {});
    histories_.forget(region.host);
  }

 private:
  using Entry = Shadows<AreaHistory>::Entry;

  /// False if the read has to be checked now.
  bool defer(const Site& site, const Step& step, const WarpAccess& access) {
    Entry* const entry =
        access.shape.is_in_one_area() && !in_lockstep_ ? histories_.find(step.block, access.shape.begin) : nullptr;
    return entry != nullptr && checker_for(step, access.warp * kWarpSize, site, order_.semantics_at(site.number))
                                   .defer(entry->shadow, entry->area, access, access.lanes);
  }

  /// This and the next two take as many of `lanes` as they can at once, and return them.
  Lanes check_and_record(Entry& entry, const WarpAccess& access, Lanes lanes) {
    const Semantics& semantics = order_.semantics_at(current_.site->number);
    const BlockClocks& block = order_.clocks_of(*current_.block);
    const uint32_t first = lowest(lanes);
    const bool by_warp = semantics.has(Effect::kWarp, Effect::kWarpgroup);
    Epoch epoch{block.agent(), by_warp ? block.before_warp_barrier(access.warp) : block.now()};
    if (semantics.queue != Queue::kNone)
      epoch = order_.issue(*current_.block, access.warp * kWarpSize + first, semantics.queue, true, nullptr);
    ConflictChecker checker(order_, block, semantics, current_.site->number, epoch, listener_);
    lanes &= ~(semantics.is_strong() ? check_strong(checker, entry, access, lanes)
                                     : checker.access(entry.shadow, entry.area, access, lanes));
    if (entry.area.owner != nullptr && entry.area.owner != current_.block)
      exits_.note(current_, epoch, access.warp, lanes, access.at[first]);
    return lanes;
  }

  /// Returns the lanes that are left.
  Lanes check_strong(ConflictChecker& checker, Entry& entry, const WarpAccess& access, Lanes lanes) {
    const Semantics& semantics = order_.semantics_at(current_.site->number);
    const bool is_update = access.direction == Direction::kAtomic;
    if (only_reads(semantics, access.warp, lanes)) {
      current_.direction = Direction::kRead;
      return checker.access(entry.shadow, entry.area, {Direction::kRead, access.size, access.warp, lanes, access.at},
                            lanes);
    }
    current_.direction = access.direction;
    if (!semantics.is_partial) {
      return is_update ? checker.update(entry.shadow, entry.area, access, lanes)
                       : checker.access(entry.shadow, entry.area, access, lanes);
    }
    // Only the update knows which bytes are its own, so it stands for its guess too.
    const uint32_t lane = lowest(lanes);
    const uint32_t thread = access.warp * kWarpSize + lane;
    checker.set_thread(thread);
    for (const uint32_t byte : SetBits(is_update ? changed_bytes(thread, access.size) : 0))
      checker.write(entry.shadow, entry.area.offset_of(access.at[lane]) + byte, 1, {});
    return lanes & (lanes - 1);
  }

  Uint128 operand_of(std::string_view name, uint32_t thread) const {
    return value_of(current_.site->instruction->operand(name)->values.front(), *current_.block, thread);
  }

  bool only_reads(const Semantics& semantics, uint32_t warp, Lanes lanes) const {
    if (!semantics.may_only_read || !semantics.is_poll) return false;
    for (const uint32_t lane : SetBits(lanes)) {
      if (operand_of("b", warp * kWarpSize + lane) != 0) return false;
    }
    return true;
  }

  /// A bit for each byte that the current atomic sets out to change.
  uint32_t changed_bytes(uint32_t thread, uint32_t size) const {
    const ir::Instruction& atomic = *current_.site->instruction;
    Uint128 bits = operand_of("b", thread);
    if (atomic.has(Effect::kCompareAndSwap)) bits ^= operand_of("c", thread);
    if (atomic.has(Modifier::kAnd)) bits = ~bits;
    uint32_t bytes = 0;
    for (uint32_t byte = 0; byte < size; ++byte) bytes |= static_cast<uint8_t>(bits >> 8 * byte) != 0 ? 1U << byte : 0;
    return bytes;
  }

  Lanes access_without_ordering(Entry& entry, const WarpAccess& access, Lanes lanes) {
    lanes = check_and_record(entry, access, lanes);
    if (access.direction == Direction::kRead || entry.shadow.released.empty()) return lanes;
    for (const uint32_t lane : SetBits(lanes)) entry.shadow.released.erase(entry.area.offset_of(access.at[lane]));
    return lanes;
  }

  /// Lanes that write go one by one, since each may acquire from the one before it. But those that step one counter
  /// together may do so in any order, and each is taken to acquire from all.
  Lanes access_with_ordering(Entry& entry, const WarpAccess& access, Lanes lanes) {
    const Semantics& semantics = order_.semantics_at(current_.site->number);
    BlockClocks& block = order_.clocks_of(*current_.block);
    const bool writes = access.direction != Direction::kRead;
    const bool is_atomic = access.direction == Direction::kAtomic;
    const bool are_together = !writes || (is_atomic && !semantics.has(Effect::kExchange, Effect::kCompareAndSwap));
    const uint32_t first = lowest(lanes);
    for (const uint32_t lane : SetBits(lanes & (lanes - 1))) {
      if (!are_together || access.at[lane] != access.at[first]) lanes &= ~(Lanes{1} << lane);
    }
    const ThreadSet threads = ThreadSet::of(access.warp, lanes);
    const auto location = entry.shadow.released.try_emplace(entry.area.offset_of(access.at[first])).first;
    Semantics read = semantics;
    read.is_ticket = read.is_ticket && !only_reads(semantics, access.warp, lanes);
    if (semantics.observes) order_.read(block, threads, read, location->second);
    for (Lanes left = lanes; left != 0;) left &= ~check_and_record(entry, access, left);
    if (writes) order_.write(block, threads, semantics, is_atomic, location->second);
    if (writes && semantics.observes && machine::count(lanes) > 1) order_.read(block, threads, read, location->second);
    if (location->second.by_scope_instance.empty()) entry.shadow.released.erase(location);
    return lanes;
  }

  /// An instruction may announce many accesses, but is one barrier of the warp.
  void synchronize_once(const Step& step, uint32_t warp, BlockClocks& block) {
    const uint64_t key = step.block.grid.steps * kMaxWarps + warp;
    if (std::exchange(last_synchronized_, key) != key) block.synchronize_warp(warp);
  }

  ConflictChecker checker_for(const Step& step, uint32_t thread, const Site& site, const Semantics& semantics,
                              std::optional<Epoch> epoch = {}) {
    const BlockClocks& block = order_.clocks_of(step.block);
    ConflictChecker checker(order_, block, semantics, site.number, epoch.value_or(Epoch{block.agent(), block.now()}),
                            listener_);
    checker.set_thread(thread);
    return checker;
  }

  void copy_part(const Site& site, const Step& step, const machine::AsyncCopy& copy, Direction direction) {
    const bool reads = direction == Direction::kRead;
    const std::byte* const at = reads ? copy.from : copy.to;
    Entry* const entry = histories_.find(step.block, at);
    if (entry == nullptr) return;
    const Semantics& semantics = order_.semantics_at(site.number);
    const Epoch epoch = order_.issue(step.block, copy.thread, semantics.queue, reads, copy.mbarrier);
    current_ = {&site, &step.block, &entry->area, direction};
    ConflictChecker checker = checker_for(step, copy.thread, site, semantics, epoch);
    if (reads) {
      checker.read(entry->shadow, entry->area.offset_of(at), copy.size);
    } else {
      // What a late copy will store is not yet in memory to compare with.
      const ConflictChecker::Value value{step.block.async.completes_late() ? nullptr : copy.from, copy.to};
      checker.write(entry->shadow, entry->area.offset_of(at), copy.size,
                    copy.reduces ? ConflictChecker::Value() : value);
    }
    if (entry->area.owner != nullptr && (entry->area.owner != &step.block || (reads && copy.mbarrier == nullptr)))
      exits_.note(current_, epoch, copy.thread / kWarpSize, lane_bit(copy.thread), at);
  }

  HappensBefore& order_;
  EarlyExits& exits_;
  Flags& flags_;
  UnusedLoads& unused_;
  const LookBack& look_back_;
  const Reports& reports_;
  Shadows<AreaHistory> histories_;
  RoundTrips round_trips_;
  std::vector<uint64_t> races_by_site_;  ///< In this launch, for the sites that give no order.
  bool in_lockstep_ = false;             ///< Before sm_70, every instruction synchronizes its warp.
  uint64_t last_synchronized_ = 0;
  CurrentAccess current_;
  ConflictChecker::Listener listener_ = [this](const Conflict& conflict, uint32_t thread) {
    const Race race = race_of(current_, thread, conflict);
    if (look_back_.explains(race, conflict.earlier.time)) return;
    race.cause == Conflict::Cause::kVolatile ? flags_.report_unless_polled(race) : unused_.report_if_used(race);
  };
};

}  // namespace

std::vector<Check> race_checks(Reports& reports) {
  auto order = std::make_unique<HappensBefore>();
  auto exits = std::make_unique<EarlyExits>(*order, reports);
  auto flags = std::make_unique<Flags>(*order, reports);
  auto unused = std::make_unique<UnusedLoads>(*order, reports);
  auto look_back = std::make_unique<LookBack>(*order);
  auto detector = std::make_unique<RaceDetector>(*order, *exits, *flags, *unused, *look_back, reports);
  std::vector<Check> checks;
  // A lock is looked at before it acquires.
  checks.push_back(lock_check(*order, *flags, reports));
  // An arrival at an mbarrier is recorded before it releases, so that it is among what it releases.
  checks.push_back(std::move(detector));
  checks.push_back(tensor_race_check(*order, reports));
  checks.push_back(std::move(order));
  checks.push_back(std::move(exits));
  checks.push_back(std::move(flags));
  checks.push_back(std::move(unused));
  checks.push_back(std::move(look_back));
  return checks;
}

}  // namespace ptxrun::sanitize
