#include "interp/machine/block.h"
#include "interp/ops/families.h"

namespace ptxrun::ops {
namespace {

using machine::BarrierAction;

void arrive(const Op& /*op*/, const Step& step, BarrierAction /*action*/) {
  step.block.barriers.arrive(step.block.here(), step.threads);
}

void arrive_unless_all_are_here(const Op& op, const Step& step, BarrierAction action) {
  if (step.threads != step.block.alive() || !step.block.barriers.is_unused(step.registers.read32(op.slots[1], 0)))
    arrive(op, step, action);
}

void lower_barrier(Emitter& e) {
  using enum Modifier;
  const size_t action = e.mnemonic().which({kSync, kArrive, kPopc, kAnd, kOr}).value_or(0);
  const Slots slots = {e.slot("d"), e.slot("id"), e.slot("threads"), e.slot("c", Type::kPred)};
  const bool is_plain = e.options().takes_shortcuts() && action == 0 && slots[1].is_uniform() &&
                        e.instruction().operand("threads") == nullptr;
  e.emit(is_plain ? kHandler<arrive_unless_all_are_here> : kHandler<arrive>, slots, static_cast<BarrierAction>(action));
}

/// Memory is sequentially consistent, so a fence only tells the scheduler that the loop around it may be a wait.
void note_polling(const Op& /*op*/, const Step& step) { step.block.scheduler.note_polling(); }
void lower_fence(Emitter& e) { e.emit<note_polling>(); }

}  // namespace

Lowerings barrier_lowerings() {
  using enum Opcode;
  return {
      {kBar, lower_barrier}, {kBarrier, lower_barrier}, {kMembar, lower_fence},
      {kFence, lower_fence}, {kMembarProxy, no_effect}, {kFenceProxy, no_effect},
  };
}

}  // namespace ptxrun::ops
