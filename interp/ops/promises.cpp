#include "interp/ops/promises.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/ops/access.h"
#include "interp/ops/control.h"

namespace ptxrun::ops {
namespace {

using machine::kWarpSize;
using machine::Lanes;
using machine::ThreadFault;
using machine::ThreadSet;

constexpr uint32_t kWarpsInGroup = 4;

[[noreturn]] void report(uint32_t warp, Lanes lanes, std::string message) {
  throw ThreadFault{FaultKind::kIllegalInstruction, warp * kWarpSize + machine::lowest(lanes), std::move(message)};
}

/// The active lanes of a warp must all pass the guard, and have the same value in each slot.
void require_uniform(const Op& op, const Step& step) {
  const ThreadSet& active = step.block.scheduler.running().threads;
  for (const uint32_t warp : step.threads.warps()) {
    const Lanes agreeing = agreeing_lanes(step, op.slots, warp);
    if (agreeing != active[warp]) {
      report(
          warp, agreeing,
          fmt::format("lanes {:#010x} differ from lanes {:#010x} of their warp, in an instruction that must be uniform",
                      agreeing, active[warp] & ~agreeing));
    }
  }
}

/// Threads that are about to exit are as good as gone.
bool is_leaving(machine::Position position) {
  const Op& op = position.op();
  if (op.guard || op.run != branch) return !op.guard && op.run == exit_threads;
  const uint32_t target = op.parameters<BranchTargets>().targets->front();
  return target > position.pc && is_leaving({position.activation, target});
}

/// The threads furthest behind run first, so any others that are ready have gone past this instruction.
void require_whole_warps(const Op& /*op*/, const Step& step) {
  for (const machine::Group& group : step.block.scheduler.ready()) {
    if (is_leaving(group.position)) continue;
    for (const uint32_t warp : step.threads.warps()) {
      if (group.threads[warp] == 0) continue;
      report(warp, step.threads[warp],
             fmt::format("lanes {:#010x} of the warp went past an aligned instruction", group.threads[warp]));
    }
  }
}

void require_whole_warpgroups(const Op& /*op*/, const Step& step) {
  for (const uint32_t warp : step.threads.warps()) {
    if (align_up(warp + 1, kWarpsInGroup) * kWarpSize > step.block.grid.threads.volume())
      report(warp, step.threads[warp], "this instruction needs a warpgroup of 128 threads");
  }
}

void report_missing_fence(const Op& op, const Step& step) {
  throw ThreadFault{FaultKind::kIllegalInstruction, step.threads.first_thread(),
                    fmt::format("this needs {}, and the kernel has none", op.parameters<std::string_view>())};
}

void require_unwritten(const Op& op, const Step& step) {
  const auto reach = op.parameters<Reach>();
  const uint32_t size = isa::bytes_of(op.instruction->mnemonic->type()) * reach.count;
  step.threads.for_each([&](uint32_t thread) {
    if (step.block.grid.memory.has_changed(address_in(step, op.slots.back(), thread) + reach.offset, size)) {
      throw ThreadFault{FaultKind::kIllegalInstruction, thread,
                        "a read through the non-coherent cache of memory that the kernel has written"};
    }
  });
}

void check_convergence(Emitter& e) {
  const ir::Instruction& instruction = e.instruction();
  if (!promises_uniformity(instruction)) return;
  Slots slots;
  for (const ir::Register* reg : uniform_registers(instruction))
    slots.push_back(e.source({.kind = ir::Value::Kind::kRegister, .reg = reg}, reg->type));
  if (instruction.guard || !slots.empty()) e.emit(require_uniform, slots);
  if (is_aligned(instruction)) e.emit(require_whole_warps, {});
}

bool kernel_has(const Emitter& e, bool (*is_wanted)(const isa::Mnemonic&)) {
  return std::ranges::any_of(e.layout().functions(), [&](const machine::Code& code) {
    return std::ranges::any_of(
        code.function->body, [&](const ir::Instruction& each) { return !each.is_call() && is_wanted(*each.mnemonic); });
  });
}

bool is_product_fence(const isa::Mnemonic& mnemonic) { return mnemonic.name() == "wgmma.fence"; }
bool is_proxy_fence(const isa::Mnemonic& mnemonic) {
  return mnemonic.name() == "fence.proxy" && mnemonic.which({"async", "async::generic"});
}
/// Triton, for one, puts no fence between cp.async and wgmma.
bool is_async_load(const isa::Mnemonic& mnemonic) {
  return mnemonic.opcode() == "cp" && mnemonic.space(1) == Space::kGlobal;
}

/// Memory is sequentially consistent here, so only a fence that is nowhere in the kernel is known to be missing.
void check_fences(Emitter& e) {
  const bool is_product = e.instruction().is("wgmma.mma_async");
  if (is_product && !kernel_has(e, is_product_fence)) e.emit(report_missing_fence, {}, std::string_view("wgmma.fence"));
  // What the asynchronous proxy reads from shared memory, was copied there or else stored by threads.
  const bool reads_shared = is_product || (e.has("bulk") && e.mnemonic().space(1) == Space::kShared);
  if (reads_shared && !kernel_has(e, is_async_load) && !kernel_has(e, is_proxy_fence))
    e.emit(report_missing_fence, {}, std::string_view("fence.proxy.async"));
}

}  // namespace

bool is_aligned(const ir::Instruction& instruction) {
  return !instruction.is_call() && (instruction.mnemonic->has("aligned") || instruction.is("bar"));
}

bool promises_uniformity(const ir::Instruction& instruction) {
  if (instruction.is_call()) return instruction.is_uniform_call;
  return is_aligned(instruction) ||
         (instruction.mnemonic->has("uni") && instruction.mnemonic->form().family == "control");
}

std::vector<const ir::Register*> uniform_registers(const ir::Instruction& instruction) {
  std::vector<const ir::Register*> registers;
  const auto add = [&](const ir::Operand* operand) {
    const ir::Register* reg = operand != nullptr ? operand->values.front().reg : nullptr;
    if (reg != nullptr && operand->values.size() == 1 && isa::bits_of(reg->type) != 16) registers.push_back(reg);
  };
  if (instruction.is_call()) {
    add(&instruction.operands[instruction.callee_index()]);
    return registers;
  }
  for (const std::string_view name : {"index", "id", "threads", "stride", "accumulate"}) add(instruction.operand(name));
  const bool has_descriptors = instruction.is("wgmma.mma_async");
  if (has_descriptors) add(instruction.operand("b"));
  if (has_descriptors || (instruction.mnemonic->opcode() == "wmma" && !instruction.is("wmma.mma")))
    add(instruction.operand("a"));
  return registers;
}

Lanes agreeing_lanes(const Step& step, std::span<const Slot> slots, uint32_t warp) {
  Lanes agreeing = step.threads[warp];
  for (const Slot& slot : slots) {
    const Uint128 first = step.registers.read(slot, warp * kWarpSize + machine::lowest(agreeing));
    for (const uint32_t lane : machine::SetBits(agreeing)) {
      if (step.registers.read(slot, warp * kWarpSize + lane) != first) agreeing &= ~(Lanes{1} << lane);
    }
  }
  return agreeing;
}

void check_promises(Emitter& emitter) {
  // Only the usual schedule keeps together the lanes that a GPU would.
  if (emitter.options().schedule == 0) check_convergence(emitter);
  if (emitter.instruction().is("wgmma.mma_async")) emitter.emit(require_whole_warpgroups, {});
  if (!emitter.instruction().is_call()) check_fences(emitter);
  if ((emitter.instruction().is("ld") && emitter.has("nc")) || emitter.instruction().is("ldu")) {
    Slots slots;
    const Reach reach = reach_of(emitter, emitter.instruction().operands.front().values.size(), slots);
    emitter.emit(require_unwritten, slots, reach);
  }
}

}  // namespace ptxrun::ops
