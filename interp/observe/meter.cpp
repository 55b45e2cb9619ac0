#include "interp/observe/meter.h"

namespace ptxrun::observe {

void Meter::join(std::vector<machine::Observer*>& observers) {
  if (takes_profile_) observers.push_back(&counter_);
}

void Meter::prepare(const machine::Kernel& kernel) {
  parts_ = parts_of(kernel, takes_profile_);
  counters_.resize(kernel.counter_count);
  if (takes_profile_) counter_.prepare(kernel, parts_);
}

void Meter::move_into(Tally& tally, const KernelProfile::Shape& launch) {
  tally.add_launch(launch);
  std::ranges::transform(tally.counters(), counters_, tally.counters().begin(), std::plus());
  std::ranges::fill(counters_, 0);
  if (takes_profile_) counter_.move_into(tally);
}

}  // namespace ptxrun::observe
