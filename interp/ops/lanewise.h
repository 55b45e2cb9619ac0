// The lane loops of every instruction that is a pure function of one thread's operands.
//
// A function's arguments are read from the slots after its results. A bool is a predicate, a std::pair is two results,
// and a last argument that is a struct or an enum is the op's parameters.
#pragma once

#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

#include "interp/ops/emitter.h"

namespace ptxrun::ops {
namespace detail {

using machine::Registers;

template <class T>
constexpr bool kIsParameters = std::is_class_v<T> || std::is_enum_v<T>;
template <class T>
using Cell = std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>;
template <class T>
constexpr size_t kCellSize = std::is_same_v<T, bool> ? 0 : sizeof(Cell<T>);

template <class T>
constexpr size_t kResultCount = 1;
template <class First, class Second>
constexpr size_t kResultCount<std::pair<First, Second>> = 2;

/// One argument: `Input(...)[warp](lane)`.
template <class T>
struct Input {
  Input(const Op& op, size_t index, const Registers& registers) : column(registers.column<Cell<T>>(op.slots[index])) {}
  auto operator[](uint32_t warp) const {
    return [cells = column[warp]](uint32_t lane) { return static_cast<T>(cells[lane]); };
  }
  machine::Column<Cell<T>> column;
};
template <>
struct Input<bool> {
  Input(const Op& op, size_t index, const Registers& registers)
      : column(registers.column<Lanes>(op.slots[index])), inversion(op.slots[index].inverted ? kAllLanes : 0) {}
  auto operator[](uint32_t warp) const {
    return [mask = *column[warp] ^ inversion](uint32_t lane) { return (mask & Registers::kLaneBits[lane]) != 0; };
  }
  machine::Column<Lanes> column;
  Lanes inversion;
};
template <class T>
  requires kIsParameters<T>
struct Input<T> {
  Input(const Op& op, size_t /*index*/, const Registers& /*registers*/) : value(op.get<T>()) {}
  auto operator[](uint32_t /*warp*/) const {
    return [this](uint32_t /*lane*/) { return value; };
  }
  T value;
};

/// One result. A warp's is stored only once complete, since it may replace an argument.
template <class T>
struct Output {
  struct Warp {
    WarpCells<Cell<T>> cells;
    void set(uint32_t lane, T value) { cells[lane] = static_cast<Cell<T>>(value); }
  };
  Output(const Slot* slot, const Registers& registers) : column(registers.column<Cell<T>>(*slot)) {}
  void store(uint32_t warp, Lanes lanes, const Warp& values) const { column.set(warp, lanes, values.cells); }
  void store_one(uint32_t warp, uint32_t lane, T value) const { column[warp][lane] = static_cast<Cell<T>>(value); }
  machine::Column<Cell<T>> column;
};
template <>
struct Output<bool> {
  struct Warp {
    Lanes mask = 0;
    void set(uint32_t lane, bool value) { mask |= Registers::kLaneBits[lane] & -static_cast<Lanes>(value); }
  };
  Output(const Slot* slot, const Registers& registers) : column(registers.column<Lanes>(*slot)) {}
  void store(uint32_t warp, Lanes lanes, const Warp& values) const {
    *column[warp] = (*column[warp] & ~lanes) | (values.mask & lanes);
  }
  void store_one(uint32_t warp, uint32_t lane, bool value) const {
    store(warp, Lanes{1} << lane, {-static_cast<Lanes>(value)});
  }
  machine::Column<Lanes> column;
};
template <class First, class Second>
struct Output<std::pair<First, Second>> {
  struct Warp {
    typename Output<First>::Warp first;
    typename Output<Second>::Warp second;
    void set(uint32_t lane, std::pair<First, Second> value) {
      first.set(lane, value.first);
      second.set(lane, value.second);
    }
  };
  Output(const Slot* slots, const Registers& registers) : first(slots, registers), second(slots + 1, registers) {}
  void store(uint32_t warp, Lanes lanes, const Warp& values) const {
    first.store(warp, lanes, values.first);
    second.store(warp, lanes, values.second);
  }
  void store_one(uint32_t warp, uint32_t lane, std::pair<First, Second> value) const {
    first.store_one(warp, lane, value.first);
    second.store_one(warp, lane, value.second);
  }
  Output<First> first;
  Output<Second> second;
};

template <auto Function, class Signature = std::decay_t<decltype(Function)>, class Indexes = void>
struct Shape;

template <auto Function, class Result, class... Arguments>
struct Shape<Function, Result (*)(Arguments...), void>
    : Shape<Function, Result (*)(Arguments...), std::index_sequence_for<Arguments...>> {};

template <auto Function, class Result, class... Arguments, size_t... Index>
struct Shape<Function, Result (*)(Arguments...), std::index_sequence<Index...>> {
  static constexpr size_t kResults = kResultCount<Result>;
  static constexpr size_t kSlots = kResults + ((kIsParameters<Arguments> ? 0 : 1) + ...);
  template <class Parameters>
  static constexpr bool kTakes = ((!kIsParameters<Arguments> || std::is_same_v<Arguments, Parameters>) && ...);

  static bool cells_match(const Slots& slots) {
    if constexpr (kResults == 2) {
      if (slots[0].cell_size != kCellSize<typename Result::first_type> ||
          slots[1].cell_size != kCellSize<typename Result::second_type>)
        return false;
    } else if (slots[0].cell_size != kCellSize<Result>) {
      return false;
    }
    return ((kIsParameters<Arguments> || slots[kResults + Index].cell_size == kCellSize<Arguments>) && ...);
  }

  /// Computes idle lanes too, so that the compiler can vectorize the loop.
  static void all_lanes(const Op& op, const Step& step) {
    const std::tuple inputs{Input<Arguments>(op, kResults + Index, step.registers)...};
    const Output<Result> output(op.slots.data(), step.registers);
    const ThreadSet& threads = step.threads;
    if (threads.is_one()) {
      const uint32_t warp = threads.first_thread() / kWarpSize;
      const uint32_t lane = threads.first_thread() % kWarpSize;
      return output.store_one(warp, lane, Function(std::get<Index>(inputs)[warp](lane)...));
    }
    for (const uint32_t warp : threads.warps()) {
      typename Output<Result>::Warp values;
      const std::tuple cells{std::get<Index>(inputs)[warp]...};
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) values.set(lane, Function(std::get<Index>(cells)(lane)...));
      output.store(warp, threads[warp], values);
    }
  }

  /// Like all_lanes, for a Speculative result. `Exact` runs for the threads of which it is unsure.
  template <machine::Executor Exact>
  static void most_lanes(const Op& op, const Step& step) {
    using Value = decltype(Result::value);
    const std::tuple inputs{Input<Arguments>(op, 1 + Index, step.registers)...};
    const Output<Value> output(op.slots.data(), step.registers);
    for (const uint32_t warp : step.threads.warps()) {
      typename Output<Value>::Warp values;
      Output<bool>::Warp flags;
      const std::tuple cells{std::get<Index>(inputs)[warp]...};
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        const auto [value, is_unsure] = Function(std::get<Index>(cells)(lane)...);
        values.set(lane, value);
        flags.set(lane, is_unsure != 0);
      }
      const Lanes unsure = step.threads[warp] & flags.mask;
      output.store(warp, step.threads[warp] & ~unsure, values);
      if (unsure != 0) [[unlikely]]
        run_for_lanes(Exact, op, step, warp, unsure);
    }
  }

  template <class T>
  static T argument(const Op& op, size_t index, const Registers& registers, uint32_t thread) {
    if constexpr (kIsParameters<T>) {
      return op.get<T>();
    } else {
      return static_cast<T>(registers.read(op.slots[index], thread));
    }
  }

  static void each_thread(const Op& op, const Step& step) {
    step.threads.for_each([&](uint32_t thread) {
      const Result result = Function(argument<Arguments>(op, kResults + Index, step.registers, thread)...);
      if constexpr (kResults == 2) {
        step.registers.write(op.slots[0], thread, static_cast<Uint128>(result.first));
        step.registers.write(op.slots[1], thread, static_cast<Uint128>(result.second));
      } else {
        step.registers.write(op.slots[0], thread, static_cast<Uint128>(result));
      }
    });
  }

  static void each_mask(const Op& op, const Step& step) {
    for (const uint32_t warp : step.threads.warps()) {
      step.registers.set_mask(op.slots[0], warp, step.threads[warp],
                              Function(step.registers.mask(op.slots[1 + Index], warp)...));
    }
  }
};

template <auto Function, class Parameters>
void emit(Emitter& emitter, machine::Executor loop, Slots slots, const Parameters& parameters) {
  static_assert(Shape<Function>::template kTakes<Parameters>);
  emitter.emit(Handler<Parameters>{loop, signature_of<Function>()}, std::move(slots), parameters);
}

inline void require_match(bool matches) {
  if (!matches) throw std::logic_error("an instruction's operands do not match its function");
}

}  // namespace detail

/// For a function too branchy to vectorize. Its slots may have cells of any size.
template <auto Function, class Parameters = NoParameters>
void threadwise(Emitter& emitter, Slots slots, const Parameters& parameters = {}) {
  detail::require_match(slots.size() == detail::Shape<Function>::kSlots);
  detail::emit<Function>(emitter, detail::Shape<Function>::each_thread, std::move(slots), parameters);
}

/// For a function that is cheap, and safe on any bits.
template <auto Function, class Parameters = NoParameters>
void lanewise(Emitter& emitter, Slots slots, const Parameters& parameters = {}) {
  using Shape = detail::Shape<Function>;
  detail::require_match(slots.size() == Shape::kSlots && Shape::cells_match(slots));
  const HostLevel level = emitter.options().host_level;
  const auto loop =
      level == HostLevel::kReference ? Shape::each_thread : numerics::compiled_for<Shape::all_lanes>(level);
  detail::emit<Function>(emitter, loop, std::move(slots), parameters);
}

/// For a function `Exact` that is too branchy to vectorize. `Quick` takes the same operands, and is Speculative.
template <auto Quick, auto Exact, class Parameters = NoParameters>
void mostly_lanewise(Emitter& emitter, const Parameters& parameters = {}) {
  static_assert(detail::Shape<Quick>::template kTakes<Parameters>);
  constexpr machine::Executor kExact = detail::Shape<Exact>::each_thread;
  const HostLevel level = emitter.options().host_level;
  const auto quick = numerics::compiled_for<detail::Shape<Quick>::template most_lanes<kExact>>(level);
  detail::emit<Exact>(emitter, level == HostLevel::kReference ? kExact : quick, emitter.all_slots(), parameters);
}

/// For logic on predicates: the function takes and returns a warp's masks.
template <auto Function>
void maskwise(Emitter& emitter, Slots slots) {
  detail::require_match(slots.size() == detail::Shape<Function>::kSlots);
  detail::emit<Function>(emitter, detail::Shape<Function>::each_mask, std::move(slots), NoParameters());
}

/// The usual case: the function takes the instruction's operands as they stand.
template <auto Function>
void lanewise(Emitter& emitter) {
  lanewise<Function>(emitter, emitter.all_slots());
}
template <auto Function>
void threadwise(Emitter& emitter) {
  threadwise<Function>(emitter, emitter.all_slots());
}

// Each of these calls `visit.operator()<T>()` with the C++ type that stands for a PTX one.

template <class Visit>
void with_cell(uint8_t cell_size, const Visit& visit) {
  if (cell_size == sizeof(uint32_t)) return visit.template operator()<uint32_t>();
  visit.template operator()<uint64_t>();
}

/// For operations whose low bits do not depend on width or sign.
template <class Visit>
void with_cell(Type type, const Visit& visit) {
  with_cell(cell_size_of(type), visit);
}

template <class Signed, class Visit>
void with_sign(bool is_signed, const Visit& visit) {
  if (is_signed) return visit.template operator()<Signed>();
  visit.template operator()<std::make_unsigned_t<Signed>>();
}

/// Types of 32 and 64 bits.
template <class Visit>
void with_word(Type type, const Visit& visit) {
  if (isa::bits_of(type) == 32) return with_sign<int32_t>(isa::is_signed(type), visit);
  with_sign<int64_t>(isa::is_signed(type), visit);
}

/// Types of 16, 32 and 64 bits.
template <class Visit>
void with_integer(Type type, const Visit& visit) {
  if (isa::bits_of(type) == 16) return with_sign<int16_t>(isa::is_signed(type), visit);
  with_word(type, visit);
}

template <class Visit>
void with_flag(bool flag, const Visit& visit) {
  if (flag) return visit.template operator()<true>();
  visit.template operator()<false>();
}

}  // namespace ptxrun::ops
