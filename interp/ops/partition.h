#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

/// Calls `visit(value, threads)` for each value that the step's threads have in `slot`.
template <class Visit>
void for_each_value_of(const Slot& slot, const Step& step, const Visit& visit) {
  for (machine::ThreadSet left = step.threads; !left.empty();) {
    const Uint128 value = step.registers.read(slot, left.first_thread());
    machine::ThreadSet same;
    left.for_each([&](uint32_t thread) {
      if (step.registers.read(slot, thread) == value) same.add(thread);
    });
    left.remove(same);
    visit(static_cast<uint64_t>(value), same);
  }
}

}  // namespace ptxrun::ops
