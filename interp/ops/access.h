// The lane loop of every instruction that touches memory.
#pragma once

#include "interp/machine/addressing.h"
#include "interp/ops/emitter.h"
#include "interp/ops/partial_access.h"

namespace ptxrun::ops {

/// The part of a memory op's parameters that describes its address operand. The base is the op's last slot.
struct MemoryOperand {
  uint64_t offset = 0;
  Space space = Space::kGeneric;
  uint8_t count = 1;  ///< Elements of the vector.
  bool polls = false;
  bool names_shared_variable = false;
  bool is_deferrable = false;  ///< It is an atomic that defers its updates of global memory while the grid speculates.

  uint64_t offset_in(const Step& step) const { return offset + (names_shared_variable ? step.block.shared_base() : 0); }
  std::string text() const { return std::string(isa::name_of(space)) + "+" + std::to_string(offset); }
};

inline bool names_shared_variable(const ir::Operand& address) {
  const ir::Variable* variable = address.values.front().variable;
  return variable != nullptr && variable->space == Space::kShared;
}

/// Adds the base of the instruction's address to `slots`.
inline MemoryOperand memory_operand_of(Emitter& e, size_t count, Slots& slots) {
  const Address address = e.address(*e.instruction().operand("a"));
  slots.push_back(address.base);
  return {address.offset, address.space, static_cast<uint8_t>(count), false,
          names_shared_variable(*e.instruction().operand("a"))};
}

using WarpPointers = WarpCells<std::byte*>;

/// Finds the host memory of each lane of one warp; null for a partial access. Throws ThreadFault.
void find_pointers(machine::Accessor& accessor, const Step& step, const Slot& base, uint64_t offset, uint32_t warp,
                   WarpPointers& pointers);

/// The first of `lanes` if its access is partial, and otherwise those before the next whose access is.
Lanes lanes_to_take_together(Lanes lanes, const WarpPointers& pointers);

/// Tells the observers. A store's elements are the op's first slots.
void announce_elements(const Op& op, const Step& step, machine::WarpAccess access, uint32_t elements);

/// Calls `visit(warp, lanes, pointers)` for each warp, once all of its addresses have been checked.
template <class Visit>
void for_each_warp_access(const Op& op, const Step& step, const MemoryOperand& memory, Direction direction,
                          uint32_t element_size, const Visit& visit) {
  if (memory.polls) step.block.scheduler.note_polling();
  machine::Accessor accessor(step, memory.space, direction, memory.count * element_size);
  accessor.allow_partial();
  if (memory.is_deferrable) accessor.defer_updates();
  const Slot& base = op.slots.back();
  const uint64_t offset = memory.offset_in(step);
  for (const uint32_t warp : step.threads.warps()) {
    WarpPointers pointers;
    find_pointers(accessor, step, base, offset, warp, pointers);
    for (Lanes left = step.threads[warp]; left != 0;) {
      Lanes lanes = left;
      std::optional<PartialAccess> partial;
      if (accessor.has_seen_partial()) [[unlikely]] {
        const uint32_t lane = machine::lowest(left);
        const uint32_t thread = warp * kWarpSize + lane;
        lanes = lanes_to_take_together(left, pointers);
        if (pointers[lane] == nullptr)
          pointers[lane] =
              partial.emplace(op, step, accessor, thread, step.registers.read64(base, thread) + offset).copy();
      }
      if (op.site != nullptr && !partial) [[unlikely]]
        announce_elements(op, step, {direction, memory.count * element_size, warp, lanes, pointers}, memory.count);
      visit(warp, SetBits(lanes), pointers);
      if (partial) partial->finish();
      left &= ~lanes;
    }
  }
}

/// Runs a handler that writes memory for one lane at a time, in a seeded schedule's order.
template <auto Write>
void lane_by_lane(const Op& op, const Step& step, ParametersOf<Write> parameters) {
  for (const uint32_t warp : step.threads.warps()) {
    for (const uint32_t lane : step.block.scheduler.seeded_order().lane_order()) {
      if ((step.threads[warp] >> lane & 1) != 0)
        Write(op, {step.block, step.registers, ThreadSet::of(warp, Lanes{1} << lane)}, parameters);
    }
  }
}

template <auto Write>
Handler<ParametersOf<Write>> in_scheduled_order(const Emitter& e) {
  return e.options().schedule != 0 ? kHandler<lane_by_lane<Write>> : kHandler<Write>;
}

}  // namespace ptxrun::ops
