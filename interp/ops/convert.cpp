#include "interp/numerics/convert.h"

#include "interp/numerics/host_convert.h"
#include "interp/numerics/scaled.h"
#include "interp/numerics/stochastic.h"
#include "interp/numerics/tf32.h"
#include "interp/ops/departures.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

/// Integers, ue8m0 and s2f6 have none.
Format float_format_of(Type type) {
  return isa::is_integer(type) || type == Type::kUe8m0x2 || type == Type::kS2f6x2 ? Format() : format_of(type);
}

Conversion conversion_of(const Emitter& e) {
  using enum Modifier;
  const Type to = e.type(0);
  const Type from = e.type(1);
  // PTX 1.4 flushed only conversions that stayed within 32 bits.
  const bool may_flush = e.module().target.version > 14 || std::max(isa::bits_of(to), isa::bits_of(from)) < 64;
  const bool ignores_flush = to == Type::kF16 && departs(e, Departure::kIgnoredFlush);
  return {.to = float_format_of(to),
          .from = float_format_of(from),
          .to_integer = integer_format_of(to),
          .from_integer = integer_format_of(from),
          .rounding = rounding_of(e),
          .to_integral = e.has(kRni, kRzi, kRmi, kRpi),
          .flush = !ignores_flush && (e.has(kFtz) || (may_flush && (flushes(e, to) || flushes(e, from)))),
          .saturate = e.has(kSat),
          .relu = e.has(kRelu),
          .finite = e.has(kSatfinite)};
}

/// Goes by way of f32. That rounds twice only from 2^24 up, where an f16 is infinite anyway.
template <Format To, class Integer>
Speculative<uint32_t> float_from_integer(uint32_t cell) {
  constexpr float kLeastInexact = 0x1p24F;
  const uint32_t single = host::f32_from(static_cast<Integer>(cell));
  if constexpr (To == kF32) {
    return {single, 0};
  } else {
    return {host::narrow_from_f32<To>(single), To == kBf16 && std::abs(std::bit_cast<float>(single)) >= kLeastInexact};
  }
}

/// For integers of at most 32 bits, as dequantization converts them.
template <Format To>
void lower_from_short_integer(Emitter& e, const Conversion& how) {
  const auto emit = [&]<class T> { mostly_lanewise<float_from_integer<To, T>, integer_to_float>(e, how); };
  const Type from = e.type(1);
  if (isa::bits_of(from) == 8) return with_sign<int8_t>(isa::is_signed(from), emit);
  if (isa::bits_of(from) == 16) return with_sign<int16_t>(isa::is_signed(from), emit);
  with_sign<int32_t>(isa::is_signed(from), emit);
}

void lower_from_integer(Emitter& e, const Conversion& how) {
  const Type to = e.type(0);
  const Type from = e.type(1);
  if (isa::is_integer(to)) {
    if (how.saturate) return threadwise<saturate_integer>(e, e.all_slots(), how);
    return e.resize(e.slot("d"), to, e.slot("a"), from);
  }
  const bool suits_host = isa::bits_of(from) == 32 && !how.saturate && e.options().host_level != HostLevel::kReference;
  if (suits_host && to == Type::kF32 && how.rounding == Rounding::kNearestEven)
    return with_sign<int32_t>(isa::is_signed(from), [&]<class T> { lanewise<host::f32_from<T>>(e); });
  if (suits_host && to == Type::kF64)
    return with_sign<int32_t>(isa::is_signed(from), [&]<class T> { lanewise<host::f64_from<T>>(e); });
  if (isa::bits_of(from) <= 32 && !how.saturate && how.rounding == Rounding::kNearestEven) {
    if (to == Type::kF32) return lower_from_short_integer<kF32>(e, how);
    if (to == Type::kF16) return lower_from_short_integer<kF16>(e, how);
    if (to == Type::kBf16) return lower_from_short_integer<kBf16>(e, how);
  }
  threadwise<integer_to_float>(e, e.all_slots(), how);
}

template <class Visit>
void with_rounding(Rounding rounding, const Visit& visit) {
  using enum Rounding;
  switch (rounding) {
    case kTowardZero: return visit.template operator()<kTowardZero>();
    case kDown: return visit.template operator()<kDown>();
    case kUp: return visit.template operator()<kUp>();
    default: return visit.template operator()<kNearestEven>();
  }
}

void lower_to_integer(Emitter& e, const Conversion& how) {
  if (how.from != kF32 || how.to_integer.width != 32) return threadwise<float_to_integer>(e, e.all_slots(), how);
  with_rounding(how.rounding, [&]<Rounding Way> {
    with_sign<int32_t>(how.to_integer.is_signed,
                       [&]<class T> { mostly_lanewise<host::integer_from_f32<Way, T>, float_to_integer>(e, how); });
  });
}

/// Returns whether the conversion between floats is one that the host's vectors can do.
bool lower_on_host(Emitter& e, const Conversion& how) {
  if (e.options().host_level == HostLevel::kReference || how.relu || how.finite) return false;
  const auto is = [&](Format to, Format from) { return how.to == to && how.from == from; };
  const bool is_plain = how.rounding == Rounding::kNearestEven && !how.flush && !how.saturate;
  if (is(kF32, kF32) && how.to_integral && !how.saturate) {
    with_rounding(how.rounding, [&]<Rounding Way> { mostly_lanewise<host::whole_f32<Way>, float_to_float>(e, how); });
  } else if (is(kF32, kF32) && !how.to_integral && how.saturate) {
    mostly_lanewise<host::saturate_f32, float_to_float>(e, how);
  } else if (is_plain && is(kF64, kF32)) {
    mostly_lanewise<host::widen_f32, float_to_float>(e, how);
  } else if (is_plain && is(kF32, kF64)) {
    mostly_lanewise<host::narrow_f64, float_to_float>(e, how);
  } else if (is_plain && is(kF32, kF16)) {
    mostly_lanewise<host::f32_from_narrow<kF16>, float_to_float>(e, how);
  } else if (is_plain && is(kF32, kBf16)) {
    mostly_lanewise<host::f32_from_narrow<kBf16>, float_to_float>(e, how);
  } else if (is_plain && is(kF16, kF32)) {
    is_pair(e.type(0)) ? lanewise<host::narrow_pair_from_f32<kF16>>(e) : lanewise<host::narrow_from_f32<kF16>>(e);
  } else if (is_plain && is(kBf16, kF32)) {
    is_pair(e.type(0)) ? lanewise<host::narrow_pair_from_f32<kBf16>>(e) : lanewise<host::narrow_from_f32<kBf16>>(e);
  } else {
    return false;
  }
  return true;
}

/// Returns whether the conversion is of ue8m0, or may be scaled by one.
bool lower_scaled(Emitter& e, const Conversion& how) {
  const Type to = e.type(0);
  const Type from = e.type(1);
  const auto with_scales = [&] {
    Slots slots = e.all_slots();
    if (!e.has(Modifier::kScaledN2Ue8m0)) slots.push_back(e.constant(kUnitScales, Type::kB16));
    return slots;
  };
  if (to == Type::kUe8m0x2) {
    is_pair(from) ? threadwise<pair_to_ue8m0x2>(e, e.all_slots(), how)
                  : threadwise<floats_to_ue8m0x2>(e, e.all_slots(), how);
  } else if (from == Type::kUe8m0x2) {
    threadwise<ue8m0x2_to_pair>(e, e.all_slots(), how);
  } else if (to == Type::kS2f6x2) {
    is_pair(from) ? threadwise<pair_to_s2f6x2>(e, with_scales(), how)
                  : threadwise<floats_to_s2f6x2>(e, with_scales(), how);
  } else if (from == Type::kS2f6x2) {
    threadwise<s2f6x2_to_pair>(e, with_scales(), how);
  } else if (e.has(Modifier::kScaledN2Ue8m0)) {
    threadwise<scaled_pair_to_pair>(e, e.all_slots(), how);
  } else {
    return false;
  }
  return true;
}

void lower_to_tf32(Emitter& e, const Conversion& how) {
  if (how.rounding != Rounding::kNearestAway) return threadwise<float_to_tf32>(e, e.all_slots(), how);
  with_flag(how.finite, [&]<bool Finite> {
    with_flag(departs(e, Departure::kTf32Nan),
              [&]<bool LosesNans> { lanewise<round_away_to_tf32<Finite, LosesNans>>(e); });
  });
}

void lower_cvt(Emitter& e) {
  const Type to = e.type(0);
  const Type from = e.type(1);
  const Conversion how = conversion_of(e);
  if (isa::is_integer(from)) return lower_from_integer(e, how);
  if (isa::is_integer(to)) return lower_to_integer(e, how);
  if (to == from && isa::bits_of(to) > 16 && !how.to_integral && !how.flush && !how.saturate)
    return e.copy(e.slot("d"), e.slot("a"));
  if (e.has(Modifier::kRs) && is_pair(to)) return threadwise<stochastic_pair>(e, e.all_slots(), how);
  if (e.has(Modifier::kRs)) return threadwise<stochastic_quad>(e, e.all_slots(), how);
  if (lower_scaled(e, how) || lower_on_host(e, how)) return;
  if (is_pair(from)) return threadwise<pair_to_pair>(e, e.all_slots(), how);
  if (is_pair(to)) return threadwise<floats_to_pair>(e, e.all_slots(), how);
  if (to == Type::kTf32) return lower_to_tf32(e, how);
  threadwise<float_to_float>(e, e.all_slots(), how);
}

void lower_pack(Emitter& e) {
  threadwise<pack_integers>(e, {e.slot("d"), e.slot("a"), e.slot("b"), e.slot("c")}, conversion_of(e));
}

}  // namespace

Lowerings convert_lowerings() { return {{Opcode::kCvt, lower_cvt}, {Opcode::kCvtPack, lower_pack}}; }

}  // namespace ptxrun::ops
