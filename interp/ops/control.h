#pragma once

#include "interp/ops/emitter.h"

namespace ptxrun::ops {

// The parameters of the ops that pass control. A target is a label until the function is laid out, then an op's index.
struct Jump {
  uint32_t target;
  std::string text() const { return std::to_string(target); }
};
struct JumpTable {
  const std::vector<uint32_t>* targets;  ///< In Code::jump_tables.
  uint32_t first_counter = 0;            ///< In a counted kernel, each target has a counter.
};
struct Exit {};

void jump(const Op& op, const Step& step, Jump to);
void exit_threads(const Op& op, const Step& step, Exit exit);

// These two are in calls.cpp.
void lower_call(Emitter& emitter);
Handler<NoParameters> return_handler(const Options& options);

/// Calls `visit(value, threads)` for each value that the step's threads have in `slot`.
template <class Visit>
void for_each_value_of(const Slot& slot, const Step& step, const Visit& visit) {
  for (ThreadSet left = step.threads; !left.empty();) {
    const Uint128 value = step.registers.read(slot, left.first_thread());
    ThreadSet same;
    left.for_each([&](uint32_t thread) {
      if (step.registers.read(slot, thread) == value) same.add(thread);
    });
    left.remove(same);
    visit(static_cast<uint64_t>(value), same);
  }
}

}  // namespace ptxrun::ops
