#include "interp/sanitize/races/look_back.h"

#include "interp/observe/touches.h"

namespace ptxrun::sanitize {

machine::Interest LookBack::interest_in(const Site& site) {
  const Semantics& semantics = order_.semantics_at(site.number);
  const bool signals = semantics.is_strong() && observe::is_data_store(*site.instruction);
  return {.accesses = order_.kernel().has_polls && (signals || (semantics.is_poll && !semantics.stores))};
}

void LookBack::on_access(const Site& /*site*/, const Step& step, const WarpAccess& access) {
  if (step.block.cluster.owner_of(access.at[lowest(access.lanes)]) != nullptr) return;
  const BlockClocks& clocks = order_.clocks_of(step.block);
  if (blocks_.size() <= clocks.agent()) blocks_.resize(size_t{clocks.agent()} + 1);
  Progress& progress = blocks_[clocks.agent()];
  if (access.direction == Direction::kRead) {
    progress.poll_step = step.block.grid.steps;
  } else if (std::exchange(progress.barrier_time, clocks.barrier_time()) != clocks.barrier_time()) {
    progress.signal_step = step.block.grid.steps;
  }
}

bool LookBack::explains(const Race& race, Time earlier_time) const {
  const Agent reader = race.earlier.agent;
  const Agent writer = race.later.agent;
  return !race.earlier.writes && reader < writer && writer < blocks_.size() &&
         !order_.info(order_.info(reader).cluster).has_released && earlier_time < blocks_[reader].barrier_time &&
         blocks_[reader].signal_step < blocks_[writer].poll_step;
}

}  // namespace ptxrun::sanitize
