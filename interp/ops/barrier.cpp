#include "interp/machine/block.h"
#include "interp/ops/control.h"
#include "interp/ops/families.h"

namespace ptxrun::ops {
namespace {

using machine::BarrierAction;

void arrive(const Op& /*op*/, const Step& step) { step.block.barriers.arrive(step.block.here(), step.threads); }

void lower_barrier(Emitter& e) {
  const size_t action = e.mnemonic().which({"sync", "arrive", "popc", "and", "or"}).value_or(0);
  e.emit(arrive, {e.slot("d"), e.slot("id"), e.slot("threads"), e.slot("c", Type::kPred)},
         static_cast<BarrierAction>(action));
}

}  // namespace

Family barrier_family() {
  return {
      {"bar", lower_barrier},     {"barrier", lower_barrier},  {"membar", lower_wait_hint},
      {"fence", lower_wait_hint}, {"membar.proxy", no_effect}, {"fence.proxy", no_effect},
  };
}

}  // namespace ptxrun::ops
