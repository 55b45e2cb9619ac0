#include "interp/numerics/atomic.h"

#include "interp/machine/cluster.h"
#include "interp/machine/speculation.h"
#include "interp/numerics/bits.h"
#include "interp/numerics/host_float.h"
#include "interp/numerics/integer.h"
#include "interp/ops/block_order.h"
#include "interp/ops/families.h"
#include "interp/ops/modifiers.h"
#include "interp/ops/warp_span.h"

namespace ptxrun::ops {
namespace {

using numerics::AtomicMode;

/// As an Update, it is that of an element in global memory.
struct AtomicAccess : machine::Update {
  MemoryOperand memory;
  AtomicMode mode;
  bool keeps_subnormals = false;  ///< .noftz.f32 adds as shared memory does.

  std::string text() const { return memory.text(); }
};

/// Null unless updates of global memory are to be deferred.
machine::DeferredEffects* deferred_effects(const Step& step, const MemoryOperand& memory) {
  machine::Speculator* const speculator = step.block.grid.speculator;
  return speculator != nullptr && memory.is_deferrable ? &speculator->effects : nullptr;
}

template <class T>
void apply_in_mode(const machine::Update& self, std::byte* at, uint64_t operand) {
  const auto& access = static_cast<const AtomicAccess&>(self);
  store_as(at,
           static_cast<T>(numerics::atomic_update(load_as<T>(at), operand, 0, access.mode, access.keeps_subnormals)));
}

template <class T, T Combine(T, T)>
void apply_combination(const machine::Update& /*self*/, std::byte* at, uint64_t operand) {
  store_as(at, Combine(load_as<T>(at), static_cast<T>(operand)));
}

/// slots: the results, b's elements, c and the address.
template <class T>
void update(const Op& op, const Step& step, AtomicAccess access) {
  const size_t count = access.memory.count;
  machine::DeferredEffects* const deferred = deferred_effects(step, access.memory);
  const auto visit = [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
    for (const uint32_t lane : lanes) {
      const uint32_t thread = warp * kWarpSize + lane;
      const bool is_global =
          step.block.cluster.owner_of(at[lane]) == nullptr && !step.block.local.address_of(thread, at[lane]);
      std::array<T, 8> old{};
      for (size_t i = 0; i < count; ++i) {
        std::byte* const element = at[lane] + i * sizeof(T);
        const Uint128 operand = step.registers.read(op.slots[count + i], thread);
        if (deferred != nullptr && is_global) {
          deferred->expect_updates(1);
          deferred->add(op.get<AtomicAccess>(), element, static_cast<uint64_t>(operand));
          continue;
        }
        old[i] = load_as<T>(element);
        store_as(element, static_cast<T>(numerics::atomic_update(old[i], operand,
                                                                 step.registers.read(op.slots[2 * count], thread),
                                                                 access.mode, access.keeps_subnormals || !is_global)));
      }
      for (size_t i = 0; i < count; ++i) step.registers.write(op.slots[i], thread, old[i]);
    }
  };
  for_each_warp_access(op, step, access.memory, Direction::kAtomic, sizeof(T), visit);
}

/// The commonest updates of one word. `Elsewhere` is for shared and local memory.
template <class T, T InGlobal(T, T), T Elsewhere(T, T), class Base>
void update_words(const Op& op, const Step& step, AtomicAccess access) {
  const MemoryOperand memory = access.memory;
  machine::DeferredEffects* const deferred = deferred_effects(step, memory);
  const bool keeps_results = memory.polls || op.site != nullptr;
  const auto [results, operands] = step.registers.columns<T, 2>(op.slots.data());
  const auto visit = [&, results = results, operands = operands](uint32_t warp, Lanes lanes, const WarpSpan& span) {
    T* const old = results[warp];
    const T* const b = operands[warp];
    const auto combine_by = [&](auto combine) {
      if (!keeps_results) {
        return span.for_each(lanes, sizeof(T),
                             [=](uint32_t lane, std::byte* at) { store_as(at, combine(load_as<T>(at), b[lane])); });
      }
      span.for_each(lanes, sizeof(T), [=](uint32_t lane, std::byte* at) {
        const T before = load_as<T>(at);
        store_as(at, combine(before, b[lane]));
        old[lane] = before;
      });
    };
    const bool is_global = memory.space == Space::kGlobal || (memory.space == Space::kGeneric && !span.is_on_stacks &&
                                                              step.block.cluster.owner_of(span.host) == nullptr);
    if (is_global && deferred != nullptr) {
      deferred->expect_updates(machine::count(lanes));
      span.for_each(lanes, sizeof(T), [deferred, b, own = &op.get<AtomicAccess>()](uint32_t lane, std::byte* at) {
        deferred->add(*own, at, static_cast<uint64_t>(b[lane]));
      });
    } else if (is_global || InGlobal == Elsewhere) {
      combine_by([](T x, T y) { return InGlobal(x, y); });
    } else {
      combine_by([](T x, T y) { return Elsewhere(x, y); });
    }
  };
  for_each_warp_span<Base, update<std::make_unsigned_t<T>>>(op, step, memory, Direction::kAtomic, sizeof(T), visit);
}

template <class T, T InGlobal(T, T), T Elsewhere(T, T) = InGlobal>
void emit_word_update(Emitter& e, const Slots& slots, AtomicAccess access) {
  access.apply = apply_combination<T, InGlobal>;
  e.emit(slots.back().cell_size == sizeof(uint32_t)
             ? vectorized<update_words<T, InGlobal, Elsewhere, uint32_t>>(e.options())
             : vectorized<update_words<T, InGlobal, Elsewhere, uint64_t>>(e.options()),
         slots, access);
}

template <class T>
void emit_commutative_update(Emitter& e, const Slots& slots, const AtomicAccess& access) {
  using enum Modifier;
  using namespace numerics;
  using Bits = std::make_unsigned_t<T>;
  constexpr std::array kByOperation = {emit_word_update<Bits, add>,           emit_word_update<T, extreme<T, false>>,
                                       emit_word_update<T, extreme<T, true>>, emit_word_update<Bits, bit_and>,
                                       emit_word_update<Bits, bit_or>,        emit_word_update<Bits, bit_xor>};
  kByOperation[*e.mnemonic().which({kAdd, kMin, kMax, kAnd, kOr, kXor})](e, slots, access);
}

/// Global memory flushes subnormals. A sum that is subnormal is exact, so flushing it afterward is the same.
uint32_t add_flushing(uint32_t old, uint32_t operand) {
  const auto flushed = [](uint32_t bits) { return numerics::host::is_subnormal(bits) ? bits & 0x8000'0000 : bits; };
  // Next to an operand of 2^-64 or more, a subnormal is lost in rounding, and the sum is zero or normal.
  constexpr uint32_t kLeastSafeExponent = 63;
  if ((operand >> 23 & 0xFF) >= kLeastSafeExponent) [[likely]]
    return numerics::host::add(old, operand);
  return flushed(numerics::host::add(flushed(old), flushed(operand)));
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
  const uint32_t bits = isa::bits_of(type);
  memory.is_deferrable = !memory.polls && bits <= 64 && !e.has(Modifier::kCas);
  AtomicAccess access{{}, memory, mode, type == Type::kF32 && e.has(Modifier::kNoftz)};
  if (can_use_spans(e, memory, slots.back()) && operands.size() == 1) {
    if (is_commutative_update(e))
      return with_word(type, [&]<class T> { emit_commutative_update<T>(e, slots, access); });
    if (type == Type::kF32 && e.has(Modifier::kAdd) && !access.keeps_subnormals)
      return emit_word_update<uint32_t, add_flushing, numerics::host::add<uint32_t>>(e, slots, access);
  }
  access.apply = bits == 16 ? apply_in_mode<uint16_t> : bits == 32 ? apply_in_mode<uint32_t> : apply_in_mode<uint64_t>;
  e.emit(bits == 16   ? in_scheduled_order<update<uint16_t>>(e)
         : bits == 32 ? in_scheduled_order<update<uint32_t>>(e)
         : bits == 64 ? in_scheduled_order<update<uint64_t>>(e)
                      : in_scheduled_order<update<Uint128>>(e),
         slots, access);
}

Lowerings atomic_lowerings() { return {{Opcode::kAtom, lower_atomic}, {Opcode::kRed, lower_atomic}}; }

}  // namespace ptxrun::ops
