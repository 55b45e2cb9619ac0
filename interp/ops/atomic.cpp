#include "interp/numerics/atomic.h"

#include "interp/machine/cluster.h"
#include "interp/ops/access.h"
#include "interp/ops/families.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using numerics::AtomicMode;

struct AtomicAccess {
  Reach reach;
  AtomicMode mode;
};

/// slots: the results, b's elements, c and the address.
template <class T>
void update(const Op& op, const Step& step) {
  const auto access = op.parameters<AtomicAccess>();
  const size_t count = access.reach.count;

  const auto visit = [&](uint32_t warp, machine::SetBits lanes, const WarpPointers& at) {
    for (const uint32_t lane : lanes) {
      const uint32_t thread = warp * machine::kWarpSize + lane;
      const bool is_shared = access.mode.is_float && step.block.cluster.owner_of(at[lane]) != nullptr;
      std::array<T, 8> old;
      for (size_t i = 0; i < count; ++i) {
        std::byte* const element = at[lane] + i * sizeof(T);
        old[i] = load_as<T>(element);
        store_as(element, static_cast<T>(numerics::atomic_update(
                              old[i], step.registers.read(op.slots[count + i], thread),
                              step.registers.read(op.slots[2 * count], thread), access.mode, is_shared)));
      }
      for (size_t i = 0; i < count; ++i) step.registers.write(op.slots[i], thread, old[i]);
    }
  };
  for_each_warp_access(op, step, access.reach, machine::Direction::kAtomic, sizeof(T), visit);
}

void lower_atomic(Emitter& e) {
  const Type type = e.type();
  const AtomicMode mode = atomic_mode_of(atomic_operation_of(e), type);
  const Slots operands = e.slots("b");
  Slots slots = e.slots("d");
  slots.resize(operands.size(), e.temporary(type));
  slots.insert(slots.end(), operands.begin(), operands.end());
  slots.push_back(e.slot("c"));
  Reach reach = reach_of(e, operands.size(), slots);
  const ir::Operand* result = e.instruction().operand("d");
  reach.polls =
      result != nullptr && result->values.front().reg != nullptr && e.frame().is_read(*result->values.front().reg);

  const uint32_t bits = isa::bits_of(type);
  e.emit(bits == 16   ? in_scheduled_order<update<uint16_t>>(e)
         : bits == 32 ? in_scheduled_order<update<uint32_t>>(e)
         : bits == 64 ? in_scheduled_order<update<uint64_t>>(e)
                      : in_scheduled_order<update<Uint128>>(e),
         slots, AtomicAccess{reach, mode});
}

}  // namespace

Family atomic_family() { return {{"atom", lower_atomic}, {"red", lower_atomic}}; }

}  // namespace ptxrun::ops
