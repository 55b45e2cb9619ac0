#include "interp/machine/block.h"
#include "interp/ops/control.h"
#include "interp/ops/families.h"

namespace ptxrun::ops {
namespace {

using machine::BarrierAction;

void arrive(const Op& /*op*/, const Step& step) { step.block.barriers.arrive(step.block.here(), step.threads); }

void arrive_unless_all_are_here(const Op& op, const Step& step) {
  if (step.threads != step.block.alive() || !step.block.barriers.is_unused(step.registers.read32(op.slots[1], 0)))
    arrive(op, step);
}

void lower_barrier(Emitter& e) {
  const size_t action = e.mnemonic().which({"sync", "arrive", "popc", "and", "or"}).value_or(0);
  const Slots slots = {e.slot("d"), e.slot("id"), e.slot("threads"), e.slot("c", Type::kPred)};
  const bool is_plain = e.options().takes_shortcuts() && action == 0 && slots[1].is_uniform() &&
                        e.instruction().operand("threads") == nullptr;
  e.emit(is_plain ? arrive_unless_all_are_here : arrive, slots, static_cast<BarrierAction>(action));
}

}  // namespace

Family barrier_family() {
  return {
      {"bar", lower_barrier},     {"barrier", lower_barrier},  {"membar", lower_wait_hint},
      {"fence", lower_wait_hint}, {"membar.proxy", no_effect}, {"fence.proxy", no_effect},
  };
}

}  // namespace ptxrun::ops
