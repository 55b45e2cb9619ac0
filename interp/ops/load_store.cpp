#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/warp_span.h"
#include "interp/ops/word_access.h"

namespace ptxrun::ops {
namespace {

template <class T>
using CellFor = std::conditional_t<sizeof(T) < 4, uint32_t, T>;

template <class T>
void load(const Op& op, const Step& step, MemoryOperand memory) {
  const auto visit = [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
    for (size_t i = 0; i < memory.count; ++i) {
      auto* const cells = step.registers.cells<CellFor<T>>(op.slots[i], warp);
      for (const uint32_t lane : lanes)  // NOLINTNEXTLINE(bugprone-signed-char-misuse): .s8 extends its sign.
        cells[lane] = static_cast<CellFor<T>>(load_as<T>(at[lane] + i * sizeof(T)));
    }
  };
  for_each_warp_access(op, step, memory, Direction::kRead, sizeof(T), visit);
}

/// Loads from one address that every thread shares.
template <class T>
void load_uniform(const Op& op, const Step& step, MemoryOperand memory) {
  if (memory.polls) step.block.scheduler.note_polling();
  machine::Accessor accessor(step, memory.space, Direction::kRead, memory.count * sizeof(T));
  accessor.allow_partial();
  std::byte* const at = accessor.at(step.threads.first_thread(), memory.offset_in(step));
  if (at == nullptr) return load<T>(op, step, memory);
  if (op.site != nullptr && step.block.config.observers.audience_of(*op.site).accesses != 0) [[unlikely]] {
    WarpPointers pointers;
    pointers.fill(at);
    // A function's parameter is on the stack.
    const machine::AccessShape shape =
        accessor.has_cached(at) ? machine::AccessShape{machine::AccessShape::Pattern::kSame, at, at + accessor.size()}
                                : machine::AccessShape();
    for (const uint32_t warp : step.threads.warps())
      announce(step, {Direction::kRead, accessor.size(), warp, step.threads[warp], pointers, nullptr, shape});
  }
  for (size_t i = 0; i < memory.count; ++i)
    step.registers.fill(op.slots[i], step.threads, static_cast<Uint128>(load_as<T>(at + i * sizeof(T))));
}

template <class T>
void store(const Op& op, const Step& step, MemoryOperand memory) {
  const auto visit = [&](uint32_t warp, SetBits lanes, const WarpPointers& at) {
    for (size_t i = 0; i < memory.count; ++i) {
      const auto* const cells = step.registers.cells<CellFor<T>>(op.slots[i], warp);
      for (const uint32_t lane : lanes) store_as(at[lane] + i * sizeof(T), static_cast<T>(cells[lane]));
    }
  };
  for_each_warp_access(op, step, memory, Direction::kWrite, sizeof(T), visit);
}

template <class T, class Base, uint32_t Count>
void load_spans(const Op& op, const Step& step, MemoryOperand memory) {
  constexpr uint32_t kSize = Count * sizeof(T);
  const auto results = step.registers.columns<CellFor<T>, Count>(op.slots.data());
  const auto visit = [&](uint32_t warp, Lanes lanes, const WarpSpan& span) {
    std::array<WarpCells<CellFor<T>>, Count> loaded;
    span.for_each(kAllLanes, kSize, [&](uint32_t lane, const std::byte* at) {
      for (uint32_t i = 0; i < Count; ++i)  // NOLINTNEXTLINE(bugprone-signed-char-misuse): .s8 extends its sign.
        loaded[i][lane] = static_cast<CellFor<T>>(load_as<T>(at + i * sizeof(T)));
    });
    for (uint32_t i = 0; i < Count; ++i) results[i].set(warp, lanes, loaded[i]);
  };
  for_each_warp_span<Base, load<T>>(op, step, memory, Direction::kRead, kSize, visit);
}

template <class T, class Base, uint32_t Count>
void store_spans(const Op& op, const Step& step, MemoryOperand memory) {
  constexpr uint32_t kSize = Count * sizeof(T);
  const auto sources = step.registers.columns<CellFor<T>, Count>(op.slots.data());
  const auto visit = [&](uint32_t warp, Lanes lanes, const WarpSpan& span) {
    // A copy cannot overlap the memory, so the stores vectorize.
    std::array<WarpCells<T>, Count> stored;
    for (uint32_t i = 0; i < Count; ++i) {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) stored[i][lane] = static_cast<T>(sources[i][warp][lane]);
    }
    span.for_each(lanes, kSize, [&](uint32_t lane, std::byte* at) {
      for (uint32_t i = 0; i < Count; ++i) store_as(at + i * sizeof(T), stored[i][lane]);
    });
  };
  for_each_warp_span<Base, store<T>>(op, step, memory, Direction::kWrite, kSize, visit);
}

template <class T, class Base, uint32_t Count>
Handler<MemoryOperand> storing_spans(const Emitter& e) {
  return vectorized<store_spans<std::make_unsigned_t<T>, Base, Count>>(e.options());
}

template <class Visit>
void with_memory_type(Type type, const Visit& visit) {
  switch (isa::bits_of(type)) {
    case 8: return with_sign<int8_t>(isa::is_signed(type), visit);
    case 16: return with_sign<int16_t>(isa::is_signed(type), visit);
    case 128: return visit.template operator()<Uint128>();
    default: with_cell(type, visit);
  }
}

/// The handler that checks a warp's addresses together; nothing if the access has none.
template <class T, Direction Way>
std::optional<Handler<MemoryOperand>> by_spans(const Emitter& e, const MemoryOperand& memory, const Slot& base) {
  std::optional<Handler<MemoryOperand>> handler;
  const auto offer = [&]<uint32_t Count> {
    // Vectors of narrow elements are rare, since compilers pack them into words.
    if constexpr (sizeof(T) <= sizeof(uint64_t) && Count * sizeof(T) <= 16 && (Count == 1 || sizeof(T) >= 4)) {
      if (memory.count != Count) return;
      with_cell(base.cell_size, [&]<class Base> {
        if constexpr (Way == Direction::kRead) {
          handler = vectorized<load_spans<T, Base, Count>>(e.options());
        } else {
          handler = storing_spans<T, Base, Count>(e);
        }
      });
    }
  };
  if (!can_use_spans(e, memory, base)) return std::nullopt;
  if (sizeof(T) == sizeof(uint32_t) && memory.count == 1) handler = word_access_handler(e.options(), Way, base);
  if (handler) return handler;
  offer.template operator()<1>();
  offer.template operator()<2>();
  offer.template operator()<4>();
  return handler;
}

struct PartialStore {
  MemoryOperand memory;
  uint32_t element_size;
  uint32_t written;  ///< A bit for each element that is not `_`.

  std::string text() const { return memory.text(); }
};

/// Only the elements that are written need be in bounds, and each is an access of its own.
void store_around_sinks(const Op& op, const Step& step, PartialStore store) {
  const uint32_t size = store.memory.count * store.element_size;
  machine::Accessor accessor(step, store.memory.space, Direction::kWrite, store.element_size);
  step.threads.for_each([&](uint32_t thread) {
    const uint64_t address = step.registers.read64(op.slots.back(), thread) + store.memory.offset_in(step);
    if (address % size != 0) machine::Accessor(step, store.memory.space, Direction::kWrite, size).at(thread, address);
    for (const uint32_t i : SetBits(store.written)) {
      const std::span element(accessor.at(thread, address + uint64_t{i} * store.element_size), store.element_size);
      const Uint128 value = step.registers.read(op.slots[i], thread);
      announce(step, thread, Direction::kWrite, element, value);
      store_bits(element, value);
    }
  });
}

uint32_t written_elements(const ir::Operand& stored) {
  uint32_t written = 0;
  for (size_t i = 0; i < stored.values.size(); ++i)
    written |= stored.values[i].kind != ir::Value::Kind::kSink ? 1U << i : 0;
  return written;
}

/// The register that stands in for the parameter that the instruction names.
std::optional<Slot> parameter_register(Emitter& e) {
  const ir::Variable* variable = e.instruction().operand("a")->values.front().variable;
  return variable != nullptr ? e.frame().register_for(*variable) : std::nullopt;
}

}  // namespace

void load_any_words(const Op& op, const Step& step) {
  with_cell(op.slots.back().cell_size, [&]<class Base> {
    numerics::compiled_for<execute<load_spans<uint32_t, Base, 1>>>(HostLevel::kAvx512)(op, step);
  });
}

void store_any_words(const Op& op, const Step& step) {
  with_cell(op.slots.back().cell_size, [&]<class Base> {
    numerics::compiled_for<execute<store_spans<uint32_t, Base, 1>>>(HostLevel::kAvx512)(op, step);
  });
}

void lower_load(Emitter& e) {
  Slots slots = e.slots("d");
  if (const auto parameter = parameter_register(e)) return e.copy(slots.front(), *parameter);
  MemoryOperand memory = memory_operand_of(e, slots.size(), slots);
  memory.polls = e.has(Effect::kStrong, Effect::kUncached);
  const bool is_uniform = slots.back().bank == machine::Bank::kConstant && memory.space != Space::kLocal;
  with_memory_type(e.type(), [&]<class T> {
    if (is_uniform) return e.emit<load_uniform<T>>(slots, memory);
    e.emit(by_spans<T, Direction::kRead>(e, memory, slots.back()).value_or(kHandler<load<T>>), slots, memory);
  });
}

void lower_store(Emitter& e) {
  Slots slots = e.slots("b");
  if (const auto parameter = parameter_register(e)) return e.copy(*parameter, slots.front());
  const MemoryOperand memory = memory_operand_of(e, slots.size(), slots);
  if (const uint32_t written = written_elements(*e.instruction().operand("b")); written != low_bits(memory.count))
    return e.emit(in_scheduled_order<store_around_sinks>(e), slots, {memory, isa::bytes_of(e.type()), written});
  with_memory_type(e.type(), [&]<class T> {
    const auto careful = in_scheduled_order<store<T>>(e);
    e.emit(by_spans<T, Direction::kWrite>(e, memory, slots.back()).value_or(careful), slots, memory);
  });
}

}  // namespace ptxrun::ops
