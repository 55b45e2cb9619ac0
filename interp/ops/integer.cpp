#include "interp/numerics/integer.h"

#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

Slot carry_in(Emitter& e, bool reads_flag, bool first_carry) {
  return reads_flag ? e.frame().carry_flag() : e.constant(first_carry ? 1 : 0, Type::kPred);
}

/// The operands, with the carry flag as a second result and a last argument.
Slots with_carry(Emitter& e, bool reads_flag, bool first_carry) {
  Slots slots = e.all_slots();
  slots.insert(slots.begin() + 1, e.has("cc") ? e.frame().carry_flag() : e.temporary(Type::kPred));
  slots.push_back(carry_in(e, reads_flag, first_carry));
  return slots;
}

void lower_add(Emitter& e) {
  const bool reads_carry = e.instruction().is("addc");
  if (e.has("sat"))
    return threadwise<add_saturated>(e, {e.slot("d"), e.slot("a"), e.slot("b"), carry_in(e, reads_carry, false)});
  if (e.type() == Type::kU16x2 || e.type() == Type::kS16x2) return lanewise<on_halves<uint16_t, add>>(e);
  with_cell(e.type(), [&]<class T> {
    if (reads_carry || e.has("cc")) return lanewise<add_with_carry<T>>(e, with_carry(e, reads_carry, false));
    lanewise<add<T>>(e);
  });
}

void lower_subtract(Emitter& e) {
  const bool reads_carry = e.instruction().is("subc");
  if (e.has("sat"))
    return threadwise<subtract_saturated>(e, {e.slot("d"), e.slot("a"), e.slot("b"), carry_in(e, reads_carry, true)});
  with_cell(e.type(), [&]<class T> {
    if (reads_carry || e.has("cc")) return lanewise<subtract_with_carry<T>>(e, with_carry(e, reads_carry, true));
    lanewise<subtract<T>>(e);
  });
}

void lower_mad_low(Emitter& e) {
  const bool reads_carry = e.instruction().is("madc.lo");
  with_cell(e.type(), [&]<class T> {
    if (!reads_carry && !e.has("cc")) return lanewise<multiply_then_add<T, multiply_low<T>>>(e);
    threadwise<multiply_add_with_carry<T, multiply_low<T>>>(e, with_carry(e, reads_carry, false));
  });
}

void lower_mad_high(Emitter& e) {
  if (e.has("sat")) return threadwise<multiply_then_add_saturated<multiply_high<int32_t>>>(e);
  with_integer(e.type(), [&]<class T> {
    threadwise<multiply_add_with_carry<T, multiply_high<T>>>(e, with_carry(e, false, false));
  });
}

/// The driver takes .sat here, and ignores it.
void lower_madc_high(Emitter& e) {
  with_integer(e.type(), [&]<class T> {
    threadwise<multiply_add_with_carry<T, multiply_high_as_words<T>>>(e, with_carry(e, true, false));
  });
}

/// Types of 16 and 32 bits.
template <class Visit>
void with_widenable(Type type, const Visit& visit) {
  if (isa::bits_of(type) == 16) return with_sign<int16_t>(isa::is_signed(type), visit);
  with_sign<int32_t>(isa::is_signed(type), visit);
}

template <bool High>
void lower_24(Emitter& e) {
  if (e.has("sat")) return threadwise<multiply_then_add_saturated<multiply24_high<int32_t>>>(e);
  with_sign<int32_t>(isa::is_signed(e.type()), [&]<class T> {
    constexpr auto kMultiply = High ? multiply24_high<T> : multiply24_low<T>;
    if (e.mnemonic().opcode() == "mul24") return lanewise<kMultiply>(e);
    lanewise<multiply_then_add<T, kMultiply>>(e);
  });
}

template <bool WantsRemainder>
void lower_division(Emitter& e) {
  with_integer(e.type(), [&]<class T> {
    constexpr auto kExact = WantsRemainder ? numerics::remainder<T> : divide<T>;
    if constexpr (sizeof(T) == 4) {
      mostly_lanewise<divide_as_f64<T, WantsRemainder>, kExact>(e);
    } else {
      threadwise<kExact>(e);
    }
  });
}

template <bool Greater>
void lower_extreme(Emitter& e) {
  if (e.type() == Type::kU16x2) return threadwise<on_halves<uint16_t, extreme<uint16_t, Greater>>>(e);
  if (e.type() == Type::kS16x2 && e.has("relu"))
    return threadwise<on_halves<int16_t, extreme_relu<int16_t, Greater>>>(e);
  if (e.type() == Type::kS16x2) return threadwise<on_halves<int16_t, extreme<int16_t, Greater>>>(e);
  if (e.has("relu")) return threadwise<extreme_relu<int32_t, Greater>>(e);
  with_integer(e.type(), [&]<class T> { lanewise<extreme<T, Greater>>(e); });
}

template <class A, int Count, int FirstByte>
void lower_dot_product(Emitter& e) {
  with_sign<A>(isa::is_signed(e.type(0)), [&]<class First> {
    with_sign<int8_t>(isa::is_signed(e.type(1)),
                      [&]<class Second> { threadwise<dot_product<First, Second, Count, FirstByte>>(e); });
  });
}

}  // namespace

Family integer_family() {
  return {
      {"add", lower_add},
      {"addc", lower_add},
      {"sub", lower_subtract},
      {"subc", lower_subtract},
      {"mul.lo", [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<multiply_low<T>>(e); }); }},
      {"mul.hi", [](Emitter& e) { with_integer(e.type(), [&]<class T> { lanewise<multiply_high<T>>(e); }); }},
      {"mul.wide", [](Emitter& e) { with_widenable(e.type(), [&]<class T> { lanewise<multiply_wide<T>>(e); }); }},
      {"mad.lo", lower_mad_low},
      {"madc.lo", lower_mad_low},
      {"mad.hi", lower_mad_high},
      {"madc.hi", lower_madc_high},
      {"mad.wide",
       [](Emitter& e) {
         with_widenable(e.type(), [&]<class T> { lanewise<multiply_then_add<T, multiply_wide<T>>>(e); });
       }},
      {"mul24.lo", lower_24<false>},
      {"mul24.hi", lower_24<true>},
      {"mad24.lo", lower_24<false>},
      {"mad24.hi", lower_24<true>},
      {"sad", [](Emitter& e) { with_integer(e.type(), [&]<class T> { threadwise<add_difference<T>>(e); }); }},
      {"div", lower_division<false>},
      {"rem", lower_division<true>},
      {"abs",
       [](Emitter& e) { with_integer(e.type(), [&]<class T> { lanewise<absolute<std::make_signed_t<T>>>(e); }); }},
      {"neg", [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<negate<T>>(e); }); }},
      {"min", lower_extreme<false>},
      {"max", lower_extreme<true>},
      {"dp4a", lower_dot_product<int8_t, 4, 0>},
      {"dp2a.lo", lower_dot_product<int16_t, 2, 0>},
      {"dp2a.hi", lower_dot_product<int16_t, 2, 2>},
  };
}

}  // namespace ptxrun::ops
