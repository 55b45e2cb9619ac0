#pragma once

#include "interp/ops/assumptions.h"
#include "interp/sanitize/divergence/divergence_reports.h"

namespace ptxrun::sanitize {

/// Checks that the lanes that run one .aligned or .uni instruction together agree on its guard and uniform operands.
class UniformOperands {
 public:
  UniformOperands(const Site& site, const machine::Kernel& kernel) {
    if (!site.instruction->has(Effect::kAligned, Effect::kUniform)) return;
    for (const ir::Register* reg : ops::uniform_registers(*site.instruction))
      slots_.push_back(kernel.slot_of(*reg, *site.code));
    may_differ_ = site.guard || !slots_.empty();
  }

  bool may_differ() const { return may_differ_; }
  std::vector<Uint128> values_in(const Step& step, uint32_t thread) const {
    std::vector<Uint128> values(slots_.size());
    std::ranges::transform(slots_, values.begin(), [&](const auto& slot) { return step.registers.read(slot, thread); });
    return values;
  }

  /// Returns whether the guard makes some lanes of a warp skip the instruction.
  bool check(const Site& site, const Step& step, DivergenceReports& reports) const {
    // Only the default schedule keeps together the lanes that a GPU would.
    Block& block = step.block;
    if (block.config.schedule && !site.instruction->has(Effect::kAligned)) return false;
    const ThreadSet& present = block.config.schedule ? step.threads : block.scheduler.running().threads;
    bool any_skip = false;
    for (const uint32_t warp : step.threads.warps()) {
      const Lanes others = present[warp] & ~ops::agreeing_lanes(step, slots_, warp);
      if (others == 0) continue;
      const bool skips = !step.threads.has(first_thread(warp, others));
      reports.add(block, Actor::in(block, first_thread(warp, step.threads[warp])), "arrival",
                  Actor::in(block, first_thread(warp, others)), skips ? "false guard" : "other operand",
                  fmt::format("the lanes of a warp disagree on {} of {}", skips ? "the guard" : "an operand",
                              mnemonic_at(site)));
      any_skip |= skips;
    }
    return any_skip;
  }

 private:
  std::vector<machine::Slot> slots_;
  bool may_differ_ = false;
};

}  // namespace ptxrun::sanitize
