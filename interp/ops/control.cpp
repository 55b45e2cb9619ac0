#include "interp/ops/control.h"

#include <fmt/format.h>

#include "interp/machine/block.h"
#include "interp/machine/counters.h"
#include "interp/ops/families.h"

namespace ptxrun::ops {
namespace {

void jump_by_index(const Op& op, const Step& step, JumpTable table) {
  const std::vector<uint32_t>& targets = *table.targets;
  for_each_value_of(op.slots[0], step, [&](uint64_t index, const ThreadSet& threads) {
    if (index >= targets.size()) {
      throw ThreadFault{FaultKind::kOutOfBounds, threads.first_thread(),
                        fmt::format("index {} in a list of {} labels", index, targets.size())};
    }
    if (table.first_counter != 0) step.block.grid.counters[table.first_counter + index] += threads.size();
    step.block.scheduler.branch(threads, targets[index]);
  });
}

void lower_branch(Emitter& e) {
  const std::vector<uint32_t>& labels = e.instruction().operands.back().labels;
  if (e.is(Opcode::kBra)) return e.emit<jump>({}, {labels.front()});
  JumpTable table{&e.code().jump_tables.emplace_back(labels)};
  if (e.options().counted) {
    // The instruction may be a contracted copy, which has the text of the source's.
    const ir::Function& function = *e.code().function;
    const auto own = std::ranges::find(function.body, e.instruction().text.data(),
                                       [](const ir::Instruction& each) { return each.text.data(); });
    table.first_counter = e.code().first_counter +
                          machine::first_target_counter(function, static_cast<size_t>(own - function.body.begin()));
  }
  e.emit<jump_by_index>(e.all_slots(), table);
}

/// A warp sleeps for the longest time that any of its lanes asks for.
void sleep_for_time(const Op& op, const Step& step) {
  std::map<uint64_t, ThreadSet> by_time;
  for (const uint32_t warp : step.threads.warps()) {
    uint64_t longest = 0;
    for (const uint32_t lane : SetBits(step.threads[warp]))
      longest = std::max<uint64_t>(longest, step.registers.cells<uint32_t>(op.slots[0], warp)[lane]);
    if (longest != 0) by_time[std::min(longest, machine::kLongestSleep)].assign(warp, step.threads[warp]);
  }
  step.block.scheduler.note_polling();
  for (const auto& [time, threads] : by_time) step.block.scheduler.sleep(threads, step.block.grid.time() + time);
}

void trap(const Op& op, const Step& step) {
  throw ThreadFault{FaultKind::kTrap, step.threads.first_thread(),
                    fmt::format("the kernel executed {}", op.instruction->mnemonic->first_word())};
}

}  // namespace

void jump(const Op& /*op*/, const Step& step, Jump to) { step.block.scheduler.branch(step.threads, to.target); }

void exit_threads(const Op& /*op*/, const Step& step, Exit /*exit*/) { step.block.exit(step.threads); }

Lowerings control_lowerings() {
  using enum Opcode;
  return {
      {kBra, lower_branch},
      {kBrxIdx, lower_branch},
      {kCall, lower_call},
      {kRet,
       [](Emitter& e) {
         e.code().function->is_kernel ? e.emit<exit_threads>() : e.emit(return_handler(e.options()), {});
       }},
      {kExit, [](Emitter& e) { e.emit<exit_threads>(); }},
      {kTrap, [](Emitter& e) { e.emit<trap>(); }},
      {kBrkpt, [](Emitter& e) { e.emit<trap>(); }},
      {kNanosleep, [](Emitter& e) { e.emit<sleep_for_time>(e.all_slots()); }},
      {kPmevent, no_effect},
      {kPmeventMask, no_effect},
      // Launches never overlap, and registers never run out.
      {kGriddepcontrol, no_effect},
      {kSetmaxnregInc, no_effect},
      {kSetmaxnregDec, no_effect},
  };
}

}  // namespace ptxrun::ops
