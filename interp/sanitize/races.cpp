#include "interp/sanitize/races.h"

#include <fmt/format.h>

#include <utility>

#include "interp/machine/cluster.h"
#include "interp/sanitize/conflicts.h"
#include "interp/sanitize/early_exits.h"
#include "interp/sanitize/race_report.h"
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
    if (grid.kernel.sites.size() >> kSiteBits != 0)
      throw CannotRunHere(fmt::format("the sanitizer takes kernels of at most {} instructions", 1 << kSiteBits));
    in_lockstep_ = grid.kernel.entry().function->module->target.architecture.sm < 70;
    histories_ = {};
  }
  void on_finish(machine::Grid& /*grid*/) override { histories_ = {}; }
  void on_block_end(Block& block) override { histories_.forget(block.shared.data()); }

  void on_access(const Site& site, const Step& step, const machine::WarpAccess& access) override {
    const Semantics& meaning = causality_.semantics(site.number);
    if (meaning.reads_constants) return;
    BlockKnowledge& block = causality_.knowledge(step.block);
    if (meaning.by_whole_warp || in_lockstep_) synchronize_once(step, access.warp, block);
    for (Lanes lanes = access.lanes; lanes != 0;) {
      const uint32_t thread = access.warp * kWarpSize + machine::lowest(lanes);
      const std::byte* const at = access.at[machine::lowest(lanes)];
      Entry* const entry = histories_.find(step.block, at);
      if (entry == nullptr || !entry->area.region.writable) {
        lanes &= lanes - 1;
        continue;
      }
      current_ = {&site, &step.block, &entry->area, access.direction};
      auto& released = entry->shadow.released;
      // Each lane may learn from the one before it.
      const bool orders =
          meaning.is_strong && !meaning.is_mbarrier() && (!released.empty() || meaning.releases || block.has_clocks());
      const Lanes turn = orders ? lanes & -lanes : lanes;
      const size_t offset = entry->area.offset_of(at);
      if (orders && meaning.observes) {
        if (const auto location = released.find(offset); location != released.end())
          causality_.read(block, thread, meaning, location->second);
      }

      const Stamp stamp =
          meaning.queue != Queue::kNone
              ? causality_.issue(step.block, thread, meaning.queue, true, nullptr)
              : Stamp{block.party(), meaning.by_whole_warp ? block.before_meeting(access.warp) : block.now()};
      const Lanes done = turn & ~AccessJudge(causality_, block, meaning, site.number, stamp, listener_)
                                     .access(entry->shadow, entry->area, access, turn);
      lanes &= ~done;
      if (entry->area.owner != nullptr && entry->area.owner != &step.block)
        exits_.note(current_, stamp, access.warp, done, at);

      if (access.direction == Direction::kRead) continue;
      if (orders) {
        Released& location = released[offset];
        causality_.write(block, thread, meaning, access.direction == Direction::kAtomic, location);
        if (location.by_audience.empty()) released.erase(offset);
      } else if (!released.empty()) {
        for (const uint32_t lane : machine::SetBits(done)) released.erase(entry->area.offset_of(access.at[lane]));
      }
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
    const machine::Region region = step.block.grid.memory.region_near(address);
    Entry* const entry = region.base == address ? histories_.find(step.block, region.host) : nullptr;
    if (entry == nullptr) return;
    const Site& site = *step.block.here().op().site;
    current_ = {&site, &step.block, &entry->area, Direction::kWrite};
    judge_for(step, thread, site, causality_.semantics(site.number)).write(entry->shadow, 0, region.size, {});
    histories_.forget(region.host);
  }

 private:
  using Entry = Shadows<AreaHistory>::Entry;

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
  return checks;
}

}  // namespace ptxrun::sanitize
