#include "interp/ops/assumptions.h"

#include <algorithm>

#include "interp/machine/memory_snapshot.h"
#include "interp/ops/access.h"
#include "interp/ops/control.h"

namespace ptxrun::ops {
namespace {

constexpr uint32_t kWarpsInGroup = 4;

uint32_t first_thread_of(uint32_t warp, Lanes lanes) { return warp * kWarpSize + machine::lowest(lanes); }

/// The active lanes of a warp must all pass the guard, and have the same value in each slot.
void require_uniform(const Op& op, const Step& step) {
  const ThreadSet& active = step.block.scheduler.running().threads;
  for (const uint32_t warp : step.threads.warps()) {
    const Lanes agreeing = agreeing_lanes(step, op.slots, warp);
    if (agreeing != active[warp]) {
      throw illegal_instruction(
          first_thread_of(warp, agreeing),
          "lanes {:#010x} differ from lanes {:#010x} of their warp, in an instruction that must be uniform", agreeing,
          active[warp] & ~agreeing);
    }
  }
}

/// Threads that are about to exit are as good as gone.
bool is_leaving(machine::Position position) {
  const Op& op = position.op();
  if (op.guard) return false;
  const Jump* const to = op.get_if<Jump>();
  return to != nullptr ? to->target > position.pc && is_leaving({position.activation, to->target})
                       : op.get_if<Exit>() != nullptr;
}

/// The threads furthest behind run first, so any others that are ready have gone past this instruction.
void require_whole_warps(const Op& /*op*/, const Step& step) {
  for (const machine::Group& group : step.block.scheduler.ready()) {
    if (is_leaving(group.position)) continue;
    for (const uint32_t warp : step.threads.warps()) {
      if (group.threads[warp] == 0) continue;
      throw illegal_instruction(first_thread_of(warp, step.threads[warp]),
                                "lanes {:#010x} of the warp went past an aligned instruction", group.threads[warp]);
    }
  }
}

void require_whole_warpgroups(const Op& /*op*/, const Step& step) {
  for (const uint32_t warp : step.threads.warps()) {
    if (align_up(warp + 1, kWarpsInGroup) * kWarpSize > step.block.config.threads.volume())
      throw illegal_instruction(first_thread_of(warp, step.threads[warp]),
                                "this instruction needs a warpgroup of 128 threads");
  }
}

void report_missing_fence(const Op& /*op*/, const Step& step, std::string_view fence) {
  throw illegal_instruction(step.threads.first_thread(), "this needs {}, and the kernel has none", fence);
}

void require_unwritten(const Op& op, const Step& step, MemoryOperand memory) {
  const uint32_t size = isa::bytes_of(op.instruction->mnemonic->type()) * memory.count;
  step.threads.for_each([&](uint32_t thread) {
    if (step.block.grid.memory_at_start->has_changed(step.registers.read64(op.slots.back(), thread) + memory.offset,
                                                     size)) {
      throw illegal_instruction(thread, "a read through the non-coherent cache of memory that the kernel has written");
    }
  });
}

void check_convergence(Emitter& e) {
  const ir::Instruction& instruction = e.instruction();
  if (!instruction.has(Effect::kAligned, Effect::kUniform)) return;
  Slots slots;
  for (const ir::Register* reg : uniform_registers(instruction))
    slots.push_back(e.source({.kind = ir::Value::Kind::kRegister, .reg = reg}, reg->type));
  if (instruction.guard || !slots.empty()) e.emit<require_uniform>(slots);
  if (instruction.has(Effect::kAligned)) e.emit<require_whole_warps>();
}

bool is_wgmma_fence(const ir::Instruction& instruction) { return instruction.is(Opcode::kWgmmaFence); }

bool is_async_proxy_fence(const ir::Instruction& instruction) {
  return instruction.has(Effect::kProxyFence) && instruction.has(Effect::kAsyncProxy);
}

/// Triton, for one, puts no fence between cp.async and wgmma.
bool fills_shared_memory(const ir::Instruction& instruction) {
  const isa::Effects& effects = instruction.effects();
  return effects.has(Effect::kAsync) && effects.may_load(Space::kGlobal) && effects.may_store(Space::kShared);
}

/// Memory is sequentially consistent here, so only a fence that is nowhere in the kernel is known to be missing.
void check_fences(Emitter& e) {
  const machine::Kernel& kernel = e.layout().kernel();
  if (e.is(Opcode::kWgmmaMmaAsync) && !kernel.has_instruction(is_wgmma_fence))
    e.emit<report_missing_fence>({}, "wgmma.fence");
  // What the asynchronous proxy reads from shared memory was copied there, or else stored by threads.
  const bool reads_shared = e.has(Effect::kAsyncProxy) && e.mnemonic().effects().may_load(Space::kShared);
  if (reads_shared && !kernel.has_instruction(fills_shared_memory) && !kernel.has_instruction(is_async_proxy_fence))
    e.emit<report_missing_fence>({}, "fence.proxy.async");
}

}  // namespace

std::vector<const ir::Register*> uniform_registers(const ir::Instruction& instruction) {
  std::vector<const ir::Register*> registers;
  for (const ir::Operand& operand : instruction.operands) {
    const ir::Register* reg =
        operand.form->has(isa::OperandForm::kUniform) && operand.present() ? operand.values.front().reg : nullptr;
    if (reg != nullptr && isa::bits_of(reg->type) != 16) registers.push_back(reg);
  }
  return registers;
}

Lanes agreeing_lanes(const Step& step, std::span<const Slot> slots, uint32_t warp) {
  Lanes agreeing = step.threads[warp];
  for (const Slot& slot : slots) {
    const Uint128 first = step.registers.read(slot, first_thread_of(warp, agreeing));
    for (const uint32_t lane : SetBits(agreeing)) {
      if (step.registers.read(slot, warp * kWarpSize + lane) != first) agreeing &= ~(Lanes{1} << lane);
    }
  }
  return agreeing;
}

void check_assumptions(Emitter& emitter) {
  // Only the usual schedule keeps together the lanes that a GPU would.
  if (emitter.options().schedule == 0) check_convergence(emitter);
  if (emitter.has(Effect::kWarpgroup) && emitter.has(Effect::kMma)) emitter.emit<require_whole_warpgroups>();
  check_fences(emitter);
  if (emitter.has(Effect::kNonCoherent)) {
    Slots slots;
    const MemoryOperand memory =
        memory_operand_of(emitter, emitter.instruction().operands.front().values.size(), slots);
    emitter.emit<require_unwritten>(slots, memory);
  }
}

}  // namespace ptxrun::ops
