// Taints that pass between threads without memory: shuffles, votes and reductions.
#include <algorithm>

#include "interp/sanitize/undefined_values.h"

namespace ptxrun::sanitize {
namespace {

using machine::kAllLanes;
using machine::kWarpSize;
using machine::Lanes;
using machine::SetBits;
using machine::WarpCells;
using Action = TaintPlan::Action;

/// The taint of any, all or the count of some predicates.
class Poll {
 public:
  void add(const Taint& taint, bool vote) {
    doubt_ |= taint;
    if (!taint) is_certain_[vote ? 1 : 0] = true;
  }
  Taint result(const isa::Mnemonic& mnemonic) const {
    const bool is_settled = (mnemonic.has(Modifier::kAny, Modifier::kOr) && is_certain_[1]) ||
                            (mnemonic.has(Modifier::kAll, Modifier::kAnd) && is_certain_[0]) ||
                            (mnemonic.has(Modifier::kUni) && is_certain_[0] && is_certain_[1]);
    return is_settled ? Taint() : doubt_.smeared();
  }

 private:
  Taint doubt_;
  std::array<bool, 2> is_certain_{};  ///< That some thread votes false, and that some thread votes true.
};

}  // namespace

void UndefinedValues::on_collective(Block& block, std::span<const machine::Participants> parties) {
  const uint32_t warp = parties.front().warp;
  const isa::Mnemonic& mnemonic = *parties.front().position.op().instruction->mnemonic;
  const bool shuffles = mnemonic.is(Opcode::kShfl);
  Lanes present = 0;
  Lanes tainted = 0;
  for (const machine::Participants& party : parties) {
    RegisterTaints& registers = registers_of(block, party.position.activation);
    present |= party.lanes;
    for (const ir::Register* reg : launch_->plans[*party.position.op().site].registers)
      tainted |= party.lanes & registers.tainted_lanes(reg, warp);
  }
  if (tainted == 0 && (present == kAllLanes || !shuffles)) return;

  WarpCells<Taint> data;
  WarpCells<Taint> steering;  // Of a shuffle's choice of lane.
  Poll poll;
  Taint any;
  Taint ballot;
  for (const auto& [position, same_warp, lanes, members] : parties) {
    const Site& site = *position.op().site;
    const std::vector<TaintPlan::Input>& inputs = launch_->plans[site].inputs;
    RegisterTaints& registers = registers_of(block, position.activation);
    for (const uint32_t lane : SetBits(inputs.empty() ? 0 : lanes)) {
      const uint32_t thread = warp * kWarpSize + lane;
      any |= data[lane] = registers.read(inputs[0].value->reg, thread, site);
      ballot |= data[lane].with(data[lane].bits << lane);
      poll.add(data[lane], value_of(*inputs[0].value, block, *position.activation, thread) != 0);
      for (size_t i = 1; i < inputs.size(); ++i) {
        const Taint taint = registers.read(inputs[i].value->reg, thread, site);
        steering[lane] |= taint.with(taint.bits & (i == 1 ? 0x1F : 0x1F1F)).smeared();
      }
    }
  }

  WarpCells<Taint> results;
  results.fill(mnemonic.has(Modifier::kBallot) ? ballot
               : mnemonic.is(Opcode::kVote)    ? poll.result(mnemonic)
                                               : any.smeared());
  if (mnemonic.is(Opcode::kMovmatrix)) {
    machine::WarpInputs in{};
    machine::WarpResults out{};
    std::ranges::transform(data, in.a.begin(), [](const Taint& taint) { return static_cast<uint64_t>(taint.bits); });
    parties.front().position.op().get<machine::WarpOperation>().apply(in, present, out);
    for (const uint32_t lane : SetBits(present)) results[lane] = any.with(out.d[lane]);
  }
  const WarpCells<uint32_t> sources = shuffles ? machine::shuffle_sources(parties) : WarpCells<uint32_t>();
  for (const auto& [position, same_warp, lanes, members] : parties) {
    const std::vector<const ir::Register*>& to = launch_->plans[*position.op().site].results;
    for (const uint32_t lane : SetBits(to.empty() ? 0 : lanes)) {
      const uint32_t thread = warp * kWarpSize + lane;
      const uint32_t source = sources[lane];
      if (shuffles) {
        results[lane] = steering[lane];
        results[lane] |=
            (present >> source & 1) != 0
                ? data[source]
                : Taint{kEveryBit, {Actor::at(position, block, thread), Origin::AbsentLane{source, members}}};
      }
      RegisterTaints& registers = registers_of(block, position.activation);
      registers.write(to.front(), thread, results[lane]);
      if (to.size() > 1) registers.write(to.back(), thread, shuffles ? steering[lane] : results[lane]);
    }
  }
}

void UndefinedValues::on_barrier_release(Block& block, uint32_t /*barrier*/, std::span<const machine::Group> waiting) {
  const auto for_each_voter = [&](const auto& visit) {
    for (const machine::Group& group : waiting) {
      const Site& site = *group.position.op().site;
      const TaintPlan& plan = launch_->plans[site];
      if (plan.action != Action::kReduceAtBarrier) continue;
      RegisterTaints& registers = registers_of(block, group.position.activation);
      group.threads.for_each(
          [&](uint32_t thread) { visit(*group.position.activation, site, plan, registers, thread); });
    }
  };
  Poll poll;
  for_each_voter([&](const machine::Activation& call, const Site& site, const TaintPlan& plan,
                     RegisterTaints& registers, uint32_t thread) {
    const ir::Value& vote = *plan.inputs.front().value;
    poll.add(registers.read(vote.reg, thread, site), value_of(vote, block, call, thread) != 0);
  });
  for_each_voter([&](const machine::Activation& /*call*/, const Site& site, const TaintPlan& plan,
                     RegisterTaints& registers, uint32_t thread) {
    registers.write(plan.results.front(), thread, poll.result(*site.instruction->mnemonic));
  });
}

}  // namespace ptxrun::sanitize
