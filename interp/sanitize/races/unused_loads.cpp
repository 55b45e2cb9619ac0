#include "interp/sanitize/races/unused_loads.h"

#include "interp/observe/touches.h"
#include "interp/sanitize/flow/value_flow.h"

namespace ptxrun::sanitize {

/// A kernel's guarded stores, and which of them each load's value reaches.
class UnusedLoads::Sinks {
 public:
  struct OfLoad {
    std::vector<uint32_t> stores;  ///< Empty if the value has any other effect.
    uint32_t mixed_bits = 0;       ///< Shuffles pass it between lanes whose numbers differ in these bits.
  };

  explicit Sinks(const machine::Kernel& kernel) : kernel_(kernel) {
    for (const Site& site : kernel.sites) {
      const ir::Instruction& instruction = *site.instruction;
      if (instruction.guard && instruction.has(Effect::kStore) && observe::is_data_access(instruction))
        stores_.emplace(&instruction, static_cast<uint32_t>(stores_.size()));
    }
  }

  size_t count() const { return stores_.size(); }
  std::optional<uint32_t> index_of(const ir::Instruction& store) const {
    const auto found = stores_.find(&store);
    return found != stores_.end() ? std::optional(found->second) : std::nullopt;
  }
  const OfLoad& of(const ir::Instruction& load) {
    const auto [entry, is_new] = loads_.try_emplace(&load);
    if (is_new && load.is(Opcode::kLd)) entry->second = find(load);
    return entry->second;
  }

 private:
  static uint32_t bits_mixed_by(const ir::Instruction& instruction) {
    if (!instruction.has(Effect::kCollective, Effect::kWarp)) return 0;
    const ir::Value* const distance =
        instruction.has(Modifier::kBfly) ? instruction.operand("b")->values.data() : nullptr;
    const bool is_known = distance != nullptr && distance->kind == ir::Value::Kind::kConstant;
    return is_known ? static_cast<uint32_t>(distance->bits % kWarpSize) : kWarpSize - 1;
  }

  OfLoad find(const ir::Instruction& load) const {
    constexpr size_t kReach = 50'000;
    auto& flow = kernel_.analysis<ValueFlow>();
    std::set<uint32_t> stores;
    uint32_t mixed_bits = 0;
    bool is_used = false;
    const bool is_complete = flow.follow(load, kReach, [&](const ValueFlow::Use& use) {
      using enum Effect;
      const ir::Instruction& user = *use.instruction;
      if (is_used || flow.is_private(user)) return !is_used;
      if (const auto store = index_of(user)) {
        stores.insert(*store);
        return false;
      }
      mixed_bits |= bits_mixed_by(user);
      is_used = user.transfers_control()
                    ? !flow.is_quiet(flow.branches_of(*use.function).region_of(user))
                    : !user.is(Opcode::kLd) &&
                          !user.effects().is_pure(kCarryIn, kCarryOut, kCollective, kWarp, kAligned, kMma);
      return !is_used;
    });
    return is_complete && !is_used ? OfLoad{{stores.begin(), stores.end()}, mixed_bits} : OfLoad();
  }

  const machine::Kernel& kernel_;
  std::unordered_map<const ir::Instruction*, uint32_t> stores_;
  std::unordered_map<const ir::Instruction*, OfLoad> loads_;
};

namespace {

Race::Access& reader_in(Race& race) { return race.later.writes ? race.earlier : race.later; }

}  // namespace

void UnusedLoads::on_launch(Grid& grid) {
  sinks_ = &grid.config.kernel.analysis<Sinks>();
  warps_ = grid.config.warps_per_block();
  running_.clear();
  ended_ = {};
}

machine::Interest UnusedLoads::interest_in(const Site& site) {
  return {.accesses = sinks_->index_of(*site.instruction).has_value()};
}

void UnusedLoads::on_access(const Site& site, const Step& step, const WarpAccess& access) {
  Storers& storers = running_[order_.clocks_of(step.block).agent()].storers;
  storers.resize(sinks_->count() * warps_);
  storers[size_t{*sinks_->index_of(*site.instruction)} * warps_ + access.warp] |= access.lanes;
}

void UnusedLoads::report_if_used(const Race& race) {
  const Race::Access& read = race.later.writes ? race.earlier : race.later;
  const Race::Access& write = race.later.writes ? race.later : race.earlier;
  // Another block's shared memory may be gone by the time that the reader's block ends.
  const bool is_remote = race.owner != nullptr && race.owner->cluster.blocks.size() > 1;
  if (read.writes || is_remote || sinks_->count() == 0 || sinks_->of(*read.site->instruction).stores.empty())
    return report_race(order_, race, reports_);
  if (read.agent < ended_.size() && ended_[read.agent] != nullptr) return judge(race, *ended_[read.agent]);
  running_[read.agent].races.try_emplace({read.site->number, write.site->number, read.warp, read.lanes}, race);
}

void UnusedLoads::on_block_end(Block& block) {
  if (sinks_->count() == 0) return;
  const Agent agent = order_.clocks_of(block).agent();
  Running state = std::move(running_[agent]);
  running_.erase(agent);
  for (const auto& [key, race] : state.races) judge(race, state.storers);
  if (last_ended_ == nullptr || *last_ended_ != state.storers)
    last_ended_ = std::make_shared<const Storers>(std::move(state.storers));
  if (ended_.size() <= agent) ended_.resize(size_t{agent} + 1);
  ended_[agent] = last_ended_;
}

void UnusedLoads::judge(Race race, const Storers& storers) {
  if (storers.empty()) return;
  Race::Access& read = reader_in(race);
  const Sinks::OfLoad& sinks = sinks_->of(*read.site->instruction);
  Lanes storing = 0;
  for (const uint32_t store : sinks.stores) storing |= storers[size_t{store} * warps_ + read.warp];
  Lanes users = 0;
  for (const uint32_t lane : SetBits(read.lanes)) {
    for (const uint32_t storer : SetBits(storing)) users |= ((lane ^ storer) & ~sinks.mixed_bits) == 0 ? 1U << lane : 0;
  }
  read.lanes = users;
  if (users != 0) report_race(order_, race, reports_);
}

}  // namespace ptxrun::sanitize
