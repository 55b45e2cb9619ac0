// The memory family. Loads and stores are in load_store.cpp, and the instructions here make no access.
#include "interp/machine/addressing.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

struct WindowShift {
  Space space;
  bool to_generic;
};

void convert_address(const Op& op, const Step& step, WindowShift shift) {
  const auto [space, to_generic] = shift;
  const uint64_t window = machine::window_of(step.block.grid, space);
  for (const uint32_t warp : step.threads.warps()) {
    const auto* const from = step.registers.cells<uint64_t>(op.slots[1], warp);
    WarpCells<uint64_t> to;
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) to[lane] = to_generic ? from[lane] + window : from[lane] - window;
    step.registers.set_cells(op.slots[0], warp, step.threads[warp], to);
  }
}

void lower_cvta(Emitter& e) {
  const ir::Variable* variable = e.instruction().operand("a")->values.front().variable;
  const bool is_in_frame = variable != nullptr && e.frame().offset_of(*variable);
  e.emit(vectorized<convert_address>(e.options()), e.all_slots(),
         WindowShift{is_in_frame ? Space::kLocal : e.mnemonic().space(), e.is(Opcode::kCvta)});
}

void test_window(const Op& op, const Step& step, Space space) {
  step.threads.for_each([&](uint32_t thread) {
    const uint64_t address = step.registers.read64(op.slots[1], thread);
    step.registers.write(op.slots[0], thread, machine::is_in_window(step.block, space, address) ? 1 : 0);
  });
}

/// slots: the result, the size, the alignment and the stack pointer.
void allocate_on_stack(const Op& op, const Step& step) {
  constexpr uint32_t kLeastAlignment = 16;
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t top =
        step.block.push(thread, step.registers.read32(op.slots[3], thread), step.registers.read64(op.slots[1], thread),
                        std::max(step.registers.read32(op.slots[2], thread), kLeastAlignment));
    step.registers.write(op.slots[3], thread, top);
    step.registers.write(op.slots[0], thread, top);
  });
}

/// slots: the stack pointer, its new value and the frame pointer.
void restore_stack(const Op& op, const Step& step) {
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t top = step.registers.read32(op.slots[1], thread);
    if (top > step.registers.read32(op.slots[2], thread)) {
      throw ThreadFault{FaultKind::kOutOfBounds, thread, "this stack pointer did not come from stacksave in this call"};
    }
    step.registers.write(op.slots[0], thread, step.block.push(thread, top, 0, 1));
  });
}

/// A policy is opaque, and steers only caches.
void lower_createpolicy(Emitter& e) { e.copy(e.slot("d"), e.constant(0, Type::kB64)); }

}  // namespace

Lowerings memory_lowerings() {
  using enum Opcode;
  return {
      {kLd, lower_load},
      {kLdu, lower_load},
      {kSt, lower_store},
      {kCvta, lower_cvta},
      {kCvtaTo, lower_cvta},
      {kIsspacep,
       [](Emitter& e) {
         e.emit<test_window>(e.all_slots(), e.has(Modifier::kSharedCluster) ? Space::kCluster : e.mnemonic().space());
       }},
      {kAlloca,
       [](Emitter& e) {
         e.emit<allocate_on_stack>({e.slot("d"), e.slot("size"), e.slot("alignment"), e.code().stack_pointer});
       }},
      {kStacksave, [](Emitter& e) { e.resize(e.slot("d"), e.type(), e.code().stack_pointer, Type::kU32); }},
      {kStackrestore,
       [](Emitter& e) { e.emit<restore_stack>({e.code().stack_pointer, e.slot("a"), e.code().frame_pointer}); }},
      {kPrefetch, no_effect},
      {kPrefetchu, no_effect},
      {kApplypriority, no_effect},
      {kDiscard, no_effect},
      {kCreatepolicyRange, lower_createpolicy},
      {kCreatepolicyFractional, lower_createpolicy},
      {kCreatepolicyCvt, lower_createpolicy},
  };
}

}  // namespace ptxrun::ops
