#include "interp/sanitize/races/races.h"

#include <fmt/format.h>

#include <utility>

#include "interp/machine/cluster.h"
#include "interp/sanitize/races/conflicts.h"
#include "interp/sanitize/races/early_exits.h"
#include "interp/sanitize/races/race_report.h"
#include "interp/sanitize/shadows.h"
#include "support/errors.h"

namespace ptxrun::sanitize {
namespace {

using machine::Block;
using machine::Direction;
using machine::kWarpSize;
using machine::Site;
using machine::Step;
using Queue = Semantics::Queue;

class RaceDetector final : public machine::Observer {
 public:
  RaceDetector(Causality& causality, EarlyExits& exits, Reports& reports)
      : causality_(causality), exits_(exits), reports_(reports) {}

  void on_launch(machine::Grid& grid) override {
    if (grid.config.kernel.sites.size() >> kSiteBits != 0)
      throw CannotRunHere(fmt::format("the sanitizer takes kernels of at most {} instructions", 1 << kSiteBits));
    in_lockstep_ = grid.config.kernel.entry().function->module->target.architecture.sm < 70;
    histories_ = {};
    last_meeting_ = 0;
  }
  void on_finish(machine::Grid& /*grid*/) override { histories_ = {}; }
  void on_block_end(Block& block) override { histories_.forget(block.shared.data()); }

  void on_access(const Site& site, const Step& step, const machine::WarpAccess& access) override {
    const Semantics& meaning = causality_.semantics(site.number);
    if (meaning.reads_constants) return;
    const auto all_bytes = static_cast<uint32_t>(low_bits(access.size));
    uint32_t bytes = meaning.used_bytes & all_bytes;
    if (bytes == all_bytes || bytes == 0) return check(site, step, access);
    // The compiler has widened the load, so each run of bytes that the program uses is an access of its own.
    while (bytes != 0) {
      const uint32_t offset = machine::lowest(bytes);
      const auto size = static_cast<uint32_t>(std::countr_one(bytes >> offset));
      machine::WarpCells<std::byte*> at{};
      for (const uint32_t lane : machine::SetBits(access.lanes)) at[lane] = access.at[lane] + offset;
      check(site, step, {access.direction, size, access.warp, access.lanes, at});
      bytes &= ~static_cast<uint32_t>(low_bits(offset + size));
    }
  }

  void check(const Site& site, const Step& step, const machine::WarpAccess& access) {
    const Semantics& meaning = causality_.semantics(site.number);
    BlockKnowledge& block = causality_.knowledge(step.block);
    if (meaning.by_whole_warp || in_lockstep_) synchronize_once(step, access.warp, block);
    for (Lanes lanes = access.lanes; lanes != 0;) {
      Entry* const entry = histories_.find(step.block, access.at[machine::lowest(lanes)]);
      if (entry == nullptr || !entry->area.region.writable) {
        lanes &= lanes - 1;
        continue;
      }
      current_ = {&site, &step.block, &entry->area, access.direction};
      const bool may_order = meaning.is_strong && !meaning.is_mbarrier() &&
                             (!entry->shadow.released.empty() || meaning.releases || block.has_clocks());
      lanes &= ~(may_order ? access_in_order(*entry, access, lanes) : access_without_order(*entry, access, lanes));
    }
  }

  void on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) override {
    if (copy.from != nullptr) copy_part(site, step, copy, Direction::kRead);
    copy_part(site, step, copy, copy.reduces ? Direction::kAtomic : Direction::kWrite);
    if (copy.mbarrier == nullptr) return;
    // The copy will tell the mbarrier, which must have been initialized by now.
    static constexpr Semantics kSignal{.is_strong = true};
    Entry& entry = *histories_.find(step.block, copy.mbarrier);
    current_ = {&site, &step.block, &entry.area, Direction::kAtomic};
    judge_for(step, copy.thread, site, kSignal).check(entry.shadow, entry.area.offset_of(copy.mbarrier));
  }

  /// To free memory is to write all of it.
  void on_free(const Step& step, uint32_t thread, uint64_t address) override {
    const machine::Region region = step.block.config.memory.region_near(address);
    Entry* const entry = region.base == address ? histories_.find(step.block, region.host) : nullptr;
    if (entry == nullptr) return;
    const Site& site = *step.block.here().op().site;
    current_ = {&site, &step.block, &entry->area, Direction::kWrite};
    judge_for(step, thread, site, causality_.semantics(site.number)).write(entry->shadow, 0, region.size, {});
    histories_.forget(region.host);
  }

 private:
  using Entry = Shadows<AreaHistory>::Entry;

  /// These three take as many of `lanes` as they can at once, and return them.
  Lanes judge(Entry& entry, const machine::WarpAccess& access, Lanes lanes) {
    const Semantics& meaning = causality_.semantics(current_.site->number);
    const BlockKnowledge& block = causality_.knowledge(*current_.block);
    const uint32_t first = machine::lowest(lanes);
    Stamp stamp{block.party(), meaning.by_whole_warp ? block.before_meeting(access.warp) : block.now()};
    if (meaning.queue != Queue::kNone)
      stamp = causality_.issue(*current_.block, access.warp * kWarpSize + first, meaning.queue, true, nullptr);
    lanes &= ~AccessJudge(causality_, block, meaning, current_.site->number, stamp, listener_)
                  .access(entry.shadow, entry.area, access, lanes);
    if (entry.area.owner != nullptr && entry.area.owner != current_.block)
      exits_.note(current_, stamp, access.warp, lanes, access.at[first]);
    return lanes;
  }

  Lanes access_without_order(Entry& entry, const machine::WarpAccess& access, Lanes lanes) {
    lanes = judge(entry, access, lanes);
    if (access.direction == Direction::kRead || entry.shadow.released.empty()) return lanes;
    for (const uint32_t lane : machine::SetBits(lanes))
      entry.shadow.released.erase(entry.area.offset_of(access.at[lane]));
    return lanes;
  }

  /// Lanes that write go one by one, since each may learn from the one before it.
  Lanes access_in_order(Entry& entry, const machine::WarpAccess& access, Lanes lanes) {
    const Semantics& meaning = causality_.semantics(current_.site->number);
    BlockKnowledge& block = causality_.knowledge(*current_.block);
    const bool writes = access.direction != Direction::kRead;
    const uint32_t first = machine::lowest(lanes);
    for (const uint32_t lane : machine::SetBits(lanes & (lanes - 1))) {
      if (writes || access.at[lane] != access.at[first]) lanes &= ~(Lanes{1} << lane);
    }
    const auto location = entry.shadow.released.try_emplace(entry.area.offset_of(access.at[first])).first;
    if (meaning.observes) causality_.read(block, machine::ThreadSet::of(access.warp, lanes), meaning, location->second);
    judge(entry, access, lanes);
    if (writes)
      causality_.write(block, access.warp * kWarpSize + first, meaning, access.direction == Direction::kAtomic,
                       location->second);
    if (location->second.by_audience.empty()) entry.shadow.released.erase(location);
    return lanes;
  }

  /// An instruction may announce many accesses.
  void synchronize_once(const Step& step, uint32_t warp, BlockKnowledge& block) {
    const uint64_t turn = step.block.grid.steps * machine::kMaxWarps + warp;
    if (std::exchange(last_meeting_, turn) != turn) block.synchronize_warp(warp);
  }

  AccessJudge judge_for(const Step& step, uint32_t thread, const Site& site, const Semantics& meaning,
                        std::optional<Stamp> stamp = {}) {
    const BlockKnowledge& block = causality_.knowledge(step.block);
    AccessJudge judge(causality_, block, meaning, site.number, stamp.value_or(Stamp{block.party(), block.now()}),
                      listener_);
    judge.set_thread(thread);
    return judge;
  }

  void copy_part(const Site& site, const Step& step, const machine::AsyncCopy& copy, Direction direction) {
    const bool reads = direction == Direction::kRead;
    const std::byte* const at = reads ? copy.from : copy.to;
    Entry* const entry = histories_.find(step.block, at);
    if (entry == nullptr) return;
    const Semantics& meaning = causality_.semantics(site.number);
    const Stamp stamp = causality_.issue(step.block, copy.thread, meaning.queue, reads, copy.mbarrier);
    current_ = {&site, &step.block, &entry->area, direction};
    AccessJudge judge = judge_for(step, copy.thread, site, meaning, stamp);
    if (reads) {
      judge.read(entry->shadow, entry->area.offset_of(at), copy.size);
    } else {
      // What a late copy will store is not yet in memory to compare with.
      const AccessJudge::Value value{step.block.async.lands_late() ? nullptr : copy.from, copy.to};
      judge.write(entry->shadow, entry->area.offset_of(at), copy.size, copy.reduces ? AccessJudge::Value() : value);
    }
    if (entry->area.owner != nullptr && (entry->area.owner != &step.block || (reads && copy.mbarrier == nullptr)))
      exits_.note(current_, stamp, copy.thread / kWarpSize, Lanes{1} << copy.thread % kWarpSize, at);
  }

  Causality& causality_;
  EarlyExits& exits_;
  Reports& reports_;
  Shadows<AreaHistory> histories_;
  bool in_lockstep_ = false;  ///< As the lanes of a warp are before sm_70.
  uint64_t last_meeting_ = 0;
  CurrentAccess current_;
  AccessJudge::Listener listener_ = [this](const Conflict& conflict, uint32_t thread) {
    report_race(causality_, current_, thread, conflict, reports_);
  };
};

}  // namespace

std::vector<std::unique_ptr<machine::Observer>> race_checks(Reports& reports) {
  auto causality = std::make_unique<Causality>();
  auto exits = std::make_unique<EarlyExits>(*causality, reports);
  std::vector<std::unique_ptr<machine::Observer>> checks;
  // An arrival at an mbarrier is recorded before it releases, so that it is among what it releases.
  checks.push_back(std::make_unique<RaceDetector>(*causality, *exits, reports));
  checks.push_back(std::move(causality));
  checks.push_back(std::move(exits));
  checks.push_back(product_register_check(reports));
  return checks;
}

}  // namespace ptxrun::sanitize
