#include "interp/ops/promises.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/ir/calls.h"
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
    const uint32_t first = warp * kWarpSize + machine::lowest(step.threads[warp]);
    Lanes agreeing = step.threads[warp];
    for (const Slot& slot : op.slots) {
      for (const uint32_t lane : machine::SetBits(agreeing)) {
        if (step.registers.read(slot, warp * kWarpSize + lane) != step.registers.read(slot, first))
          agreeing &= ~(Lanes{1} << lane);
      }
    }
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

bool is_aligned(const isa::Mnemonic& mnemonic) { return mnemonic.has("aligned") || mnemonic.name() == "bar"; }

/// The operands that every lane must give alike.
Slots uniform_operands(Emitter& e) {
  Slots slots;
  const auto add = [&](std::string_view name) {
    const ir::Operand* operand = e.instruction().operand(name);
    const ir::Register* reg = operand != nullptr ? operand->values.front().reg : nullptr;
    if (reg == nullptr || operand->values.size() != 1 || isa::bits_of(reg->type) == 16) return;
    slots.push_back(e.source({.kind = ir::Value::Kind::kRegister, .reg = reg}, reg->type));
  };
  for (const std::string_view name : {"index", "id", "threads", "stride", "accumulate"}) add(name);
  if (e.instruction().is("wgmma.mma_async")) add("b");
  if (e.instruction().is("wgmma.mma_async") || (e.mnemonic().opcode() == "wmma" && !e.instruction().is("wmma.mma")))
    add("a");
  return slots;
}

void check_convergence(Emitter& e) {
  const ir::Instruction& instruction = e.instruction();
  if (instruction.is_call()) {
    if (!instruction.is_uniform_call) return;
    const ir::Value& callee = instruction.operands[ir::callee_index(instruction)].values.front();
    return e.emit(require_uniform, {e.source(callee, Type::kU64)});
  }
  const bool is_uniform = e.has("uni") && e.mnemonic().form().family == "control";
  if (!is_uniform && !is_aligned(e.mnemonic())) return;
  if (const Slots slots = uniform_operands(e); instruction.guard || !slots.empty()) e.emit(require_uniform, slots);
  if (is_aligned(e.mnemonic())) e.emit(require_whole_warps, {});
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
