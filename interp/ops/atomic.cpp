#include "interp/numerics/atomic.h"

#include <atomic>

#include "interp/machine/cluster.h"
#include "interp/numerics/bits.h"
#include "interp/numerics/integer.h"
#include "interp/ops/block_order.h"
#include "interp/ops/families.h"
#include "interp/ops/modifiers.h"
#include "interp/ops/warp_span.h"

namespace ptxrun::ops {
namespace {

using numerics::AtomicMode;

struct AtomicAccess {
  MemoryOperand memory;
  AtomicMode mode;
  bool keeps_subnormals = false;  ///< .noftz.f32 adds as shared memory does.

  std::string text() const { return memory.text(); }
};

/// slots: the results, b's elements, c and the address.
template <class T>
void update(const Op& op, const Step& step, AtomicAccess access) {
  const size_t count = access.memory.count;
  const auto visit = [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
    for (const uint32_t lane : lanes) {
      const uint32_t thread = warp * kWarpSize + lane;
      const bool is_like_shared =
          access.mode.is_float && (access.keeps_subnormals || step.block.cluster.owner_of(at[lane]) != nullptr ||
                                   step.block.local.address_of(thread, at[lane]));
      std::array<T, 8> old;
      for (size_t i = 0; i < count; ++i) {
        std::byte* const element = at[lane] + i * sizeof(T);
        old[i] = load_as<T>(element);
        store_as(element, static_cast<T>(numerics::atomic_update(
                              old[i], step.registers.read(op.slots[count + i], thread),
                              step.registers.read(op.slots[2 * count], thread), access.mode, is_like_shared)));
      }
      for (size_t i = 0; i < count; ++i) step.registers.write(op.slots[i], thread, old[i]);
    }
  };
  for_each_warp_access(op, step, access.memory, Direction::kAtomic, sizeof(T), visit);
}

/// The update is atomic on the host too, since other workers may be running blocks.
template <class T, T Combine(T, T)>
T exchange_atomically(std::byte* at, T operand) {
  const std::atomic_ref word(*reinterpret_cast<T*>(at));
  T old = word.load(std::memory_order_relaxed);
  while (!word.compare_exchange_weak(old, Combine(old, operand), std::memory_order_relaxed)) {
  }
  return old;
}

template <class T, T Combine(T, T)>
void update_integers_by_lanes(const Op& op, const Step& step, AtomicAccess access) {
  const auto visit = [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
    for (const uint32_t lane : lanes)
      step.registers.cells<T>(op.slots[0], warp)[lane] =
          exchange_atomically<T, Combine>(at[lane], step.registers.cells<T>(op.slots[1], warp)[lane]);
  };
  for_each_warp_access(op, step, access.memory, Direction::kAtomic, sizeof(T), visit);
}

template <class T, T Combine(T, T), class Base>
void update_integers(const Op& op, const Step& step, AtomicAccess access) {
  const MemoryOperand memory = access.memory;
  const bool is_contended = step.block.grid.is_concurrent && memory.space != Space::kShared;
  const auto [results, operands] = step.registers.columns<T, 2>(op.slots.data());
  const auto visit = [&, results = results, operands = operands](uint32_t warp, Lanes lanes, const WarpSpan& span) {
    T* const old = results[warp];
    const T* const b = operands[warp];
    if (is_contended) {
      for (const uint32_t lane : SetBits(lanes))
        old[lane] = exchange_atomically<T, Combine>(span.at(lane, sizeof(T)), b[lane]);
      return;
    }
    span.for_each(lanes, sizeof(T), [&](uint32_t lane, std::byte* at) {
      const T before = load_as<T>(at);
      store_as(at, Combine(before, b[lane]));
      old[lane] = before;
    });
  };
  for_each_warp_span<Base, update_integers_by_lanes<T, Combine>>(op, step, memory, Direction::kAtomic, sizeof(T),
                                                                 visit);
}

template <class T, T Combine(T, T)>
Handler<AtomicAccess> integer_update(const Emitter& e, const MemoryOperand& memory, const Slot& base) {
  if (!can_use_spans(e, memory, base)) return kHandler<update_integers_by_lanes<T, Combine>>;
  return base.cell_size == sizeof(uint32_t) ? vectorized<update_integers<T, Combine, uint32_t>>(e.options())
                                            : vectorized<update_integers<T, Combine, uint64_t>>(e.options());
}

template <class T>
Handler<AtomicAccess> commutative_update(const Emitter& e, const MemoryOperand& memory, const Slot& base) {
  using enum Modifier;
  using namespace numerics;
  using Bits = std::make_unsigned_t<T>;
  constexpr std::array kByOperation = {integer_update<Bits, add>,           integer_update<T, extreme<T, false>>,
                                       integer_update<T, extreme<T, true>>, integer_update<Bits, bit_and>,
                                       integer_update<Bits, bit_or>,        integer_update<Bits, bit_xor>};
  return kByOperation[*e.mnemonic().which({kAdd, kMin, kMax, kAnd, kOr, kXor})](e, memory, base);
}

}  // namespace

void lower_atomic(Emitter& e) {
  const Type type = e.type();
  const AtomicMode mode = atomic_mode_of(atomic_operation_of(e), type);
  const Slots operands = e.slots("b");
  Slots slots = e.slots("d");
  slots.resize(operands.size(), e.temporary(type));
  slots.insert(slots.end(), operands.begin(), operands.end());
  slots.push_back(e.slot("c"));
  MemoryOperand memory = memory_operand_of(e, operands.size(), slots);
  memory.polls = has_used_result(e);
  if (e.options().takes_warps_whole() && is_commutative_update(e)) {
    return with_word(type, [&]<class T> {
      e.emit(commutative_update<T>(e, memory, slots.back()), slots, AtomicAccess{memory, mode});
    });
  }

  const uint32_t bits = isa::bits_of(type);
  e.emit(bits == 16   ? in_scheduled_order<update<uint16_t>>(e)
         : bits == 32 ? in_scheduled_order<update<uint32_t>>(e)
         : bits == 64 ? in_scheduled_order<update<uint64_t>>(e)
                      : in_scheduled_order<update<Uint128>>(e),
         slots, AtomicAccess{memory, mode, type == Type::kF32 && e.has(Modifier::kNoftz)});
}

Lowerings atomic_lowerings() { return {{Opcode::kAtom, lower_atomic}, {Opcode::kRed, lower_atomic}}; }

}  // namespace ptxrun::ops
