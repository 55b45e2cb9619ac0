// Taints that pass between threads without memory: shuffles, votes and reductions.

#include "interp/sanitize/taint/tracker.h"

namespace ptxrun::sanitize {
namespace {

/// The taint of a reduction of predicates. The defined votes alone may settle the result.
class VoteTaint {
 public:
  void add(const Taint& taint, bool vote) {
    taint_ |= taint;
    if (!taint) is_certain_[vote ? 1 : 0] = true;
  }
  Taint result(const isa::Mnemonic& mnemonic) const {
    const bool is_settled = (mnemonic.has(Modifier::kAny, Modifier::kOr) && is_certain_[1]) ||
                            (mnemonic.has(Modifier::kAll, Modifier::kAnd) && is_certain_[0]) ||
                            (mnemonic.has(Modifier::kUni) && is_certain_[0] && is_certain_[1]);
    return is_settled ? Taint() : taint_.smeared();
  }

 private:
  Taint taint_;
  std::array<bool, 2> is_certain_{};  ///< By value: whether some defined vote has it.
};

}  // namespace

void TaintTracker::on_collective(Block& block, std::span<const machine::Participants> participants) {
  const uint32_t warp = participants.front().warp;
  const isa::Mnemonic& mnemonic = *participants.front().position.op().instruction->mnemonic;
  const bool shuffles = mnemonic.is(Opcode::kShfl);
  Lanes present = 0;
  Lanes tainted = 0;
  for (const machine::Participants& group : participants) {
    RegisterTaints& registers = registers_of(block, group.position.activation);
    present |= group.lanes;
    for (const ir::Register* reg : launch_->plans[*group.position.op().site].registers)
      tainted |= group.lanes & registers.tainted_lanes(reg, warp);
  }
  if (tainted == 0 && (present == kAllLanes || !shuffles)) return;

  WarpCells<Taint> data;
  WarpCells<Taint> selector;  // Of a shuffle's choice of lane.
  VoteTaint votes;
  Taint any;
  Taint ballot;
  for (const auto& [position, same_warp, lanes, members] : participants) {
    const Site& site = *position.op().site;
    const std::vector<TaintPlan::Input>& inputs = launch_->plans[site].inputs;
    RegisterTaints& registers = registers_of(block, position.activation);
    for (const uint32_t lane : SetBits(inputs.empty() ? 0 : lanes)) {
      const uint32_t thread = warp * kWarpSize + lane;
      any |= data[lane] = registers.read(inputs[0].value->reg, thread, site);
      ballot |= data[lane].with(data[lane].bits << lane);
      votes.add(data[lane], value_of(*inputs[0].value, block, *position.activation, thread) != 0);
      for (size_t i = 1; i < inputs.size(); ++i) {
        const Taint taint = registers.read(inputs[i].value->reg, thread, site);
        selector[lane] |= taint.with(taint.bits & (i == 1 ? 0x1F : 0x1F1F)).smeared();
      }
    }
  }

  WarpCells<Taint> results;
  results.fill(mnemonic.has(Modifier::kBallot) ? ballot
               : mnemonic.is(Opcode::kVote)    ? votes.result(mnemonic)
                                               : any.smeared());
  if (mnemonic.is(Opcode::kMovmatrix)) {
    machine::WarpInputs in{};
    machine::WarpResults out{};
    std::ranges::transform(data, in.a.begin(), [](const Taint& taint) { return static_cast<uint64_t>(taint.bits); });
    participants.front().position.op().get<machine::WarpOperation>().apply(in, present, out);
    for (const uint32_t lane : SetBits(present)) results[lane] = any.with(out.d[lane]);
  }
  const WarpCells<uint32_t> sources = shuffles ? machine::shuffle_sources(participants) : WarpCells<uint32_t>();
  for (const auto& [position, same_warp, lanes, members] : participants) {
    const std::vector<const ir::Register*>& to = launch_->plans[*position.op().site].results;
    for (const uint32_t lane : SetBits(to.empty() ? 0 : lanes)) {
      const uint32_t thread = warp * kWarpSize + lane;
      const uint32_t source = sources[lane];
      if (shuffles) {
        results[lane] = selector[lane];
        results[lane] |=
            (present >> source & 1) != 0
                ? data[source]
                : Taint{kEveryBit, {Actor::at(position, block, thread), Origin::AbsentLane{source, members}}};
      }
      RegisterTaints& registers = registers_of(block, position.activation);
      registers.write(to.front(), thread, results[lane]);
      if (to.size() > 1) registers.write(to.back(), thread, shuffles ? selector[lane] : results[lane]);
    }
  }
}

void TaintTracker::on_barrier_release(Block& block, uint32_t /*barrier*/, std::span<const machine::Group> waiting) {
  VoteTaint votes;
  for (const auto& [position, threads] : waiting) {
    const Site& site = *position.op().site;
    if (launch_->plans[site].action != Action::kReduceAtBarrier) continue;
    const ir::Value& vote = *launch_->plans[site].inputs.front().value;
    const Activation& call = *position.activation;
    RegisterTaints& registers = registers_of(block, &call);
    threads.for_each([&](uint32_t thread) {
      votes.add(registers.read(vote.reg, thread, site), value_of(vote, block, call, thread) != 0);
    });
  }
  for (const auto& [position, threads] : waiting) {
    const TaintPlan& plan = launch_->plans[*position.op().site];
    if (plan.action != Action::kReduceAtBarrier) continue;
    const Taint result = votes.result(*position.op().instruction->mnemonic);
    RegisterTaints& registers = registers_of(block, position.activation);
    threads.for_each([&](uint32_t thread) { registers.write(plan.results.front(), thread, result); });
  }
}

}  // namespace ptxrun::sanitize
