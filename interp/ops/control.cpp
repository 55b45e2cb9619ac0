#include "interp/ops/control.h"

#include <fmt/format.h>

#include "interp/machine/block.h"
#include "interp/ops/calls.h"
#include "interp/ops/families.h"
#include "interp/ops/partition.h"

namespace ptxrun::ops {
namespace {

using machine::ThreadFault;

void branch_by_index(const Op& op, const Step& step) {
  const std::vector<uint32_t>& targets = *op.parameters<BranchTargets>().targets;
  for_each_value_of(op.slots[0], step, [&](uint64_t index, const machine::ThreadSet& threads) {
    if (index >= targets.size()) {
      throw ThreadFault{FaultKind::kOutOfBounds, threads.first_thread(),
                        fmt::format("index {} in a list of {} labels", index, targets.size())};
    }
    step.block.scheduler.branch(threads, targets[index]);
  });
}

void lower_branch(Emitter& e) {
  const BranchTargets targets{&e.code().branch_tables.emplace_back(e.instruction().operands.back().labels)};
  e.emit(e.instruction().is("bra") ? branch : branch_by_index, e.all_slots(), targets);
}

/// A warp sleeps for the longest time that any of its lanes asks for.
void sleep_for_time(const Op& op, const Step& step) {
  std::map<uint64_t, machine::ThreadSet> by_time;
  for (const uint32_t warp : step.threads.warps()) {
    uint64_t longest = 0;
    for (const uint32_t lane : machine::SetBits(step.threads[warp]))
      longest = std::max<uint64_t>(longest, step.registers.cells<uint32_t>(op.slots[0], warp)[lane]);
    if (longest != 0) by_time[std::min(longest, machine::kLongestSleep)].assign(warp, step.threads[warp]);
  }
  step.block.scheduler.note_polling();
  for (const auto& [time, threads] : by_time) step.block.scheduler.sleep(threads, step.block.grid.time() + time);
}

void trap(const Op& op, const Step& step) {
  throw ThreadFault{FaultKind::kTrap, step.threads.first_thread(),
                    fmt::format("the kernel executed {}", op.instruction->mnemonic->opcode())};
}

}  // namespace

void branch(const Op& op, const Step& step) {
  step.block.scheduler.branch(step.threads, op.parameters<BranchTargets>().targets->front());
}

void exit_threads(const Op& /*op*/, const Step& step) { step.block.exit(step.threads); }

void lower_wait_hint(Emitter& emitter) {
  emitter.emit([](const Op& /*op*/, const Step& step) { step.block.scheduler.note_polling(); }, {});
}

Family control_family() {
  return {
      {"bra", lower_branch},
      {"brx.idx", lower_branch},
      {"ret",
       [](Emitter& e) { e.emit(e.code().function->is_kernel ? exit_threads : return_handler(e.options()), {}); }},
      {"exit", [](Emitter& e) { e.emit(exit_threads, {}); }},
      {"trap", [](Emitter& e) { e.emit(trap, {}); }},
      {"brkpt", [](Emitter& e) { e.emit(trap, {}); }},
      {"nanosleep", [](Emitter& e) { e.emit(sleep_for_time, e.all_slots()); }},
      {"pmevent", no_effect},
      {"pmevent.mask", no_effect},
      // Launches never overlap, and registers never run out.
      {"griddepcontrol", no_effect},
      {"setmaxnreg.inc", no_effect},
      {"setmaxnreg.dec", no_effect},
  };
}

}  // namespace ptxrun::ops
