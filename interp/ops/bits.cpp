#include "interp/numerics/bits.h"

#include "interp/ops/departures.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

template <auto Narrow, auto Wide>
void lower_logic(Emitter& e) {
  if (e.type() == Type::kPred) return maskwise<Narrow>(e, e.all_slots());
  if (e.type() == Type::kB64) return lanewise<Wide>(e);
  lanewise<Narrow>(e);
}

void lower_lop3(Emitter& e) {
  if (e.has(Modifier::kOr)) return threadwise<lookup3_and_test<true>>(e);
  if (e.has(Modifier::kAnd)) return threadwise<lookup3_and_test<false>>(e);
  lanewise<lookup3>(e);
}

void lower_prmt(Emitter& e) {
  using enum Modifier;
  const auto mode = e.mnemonic().which({kF4e, kB4e, kRc8, kEcl, kEcr, kRc16});
  if (!mode) return lanewise<permute>(e);
  threadwise<permute_in_mode>(e, e.all_slots(), static_cast<PermuteMode>(*mode));
}

void lower_bfind(Emitter& e) {
  with_word(e.type(), [&]<class T> {
    with_flag(e.has(Modifier::kShiftamt), [&]<bool AsShift> { threadwise<find_leading_bit<T, AsShift>>(e); });
  });
}

void lower_fns(Emitter& e) {
  with_flag(departs(e, Departure::kFnsLeastOffset), [&]<bool Overflows> { threadwise<find_nth_set<Overflows>>(e); });
}

void lower_bfe(Emitter& e) {
  if (isa::bits_of(e.type()) == 64 && departs(e, Departure::kWideFieldOperands))
    return with_sign<int64_t>(isa::is_signed(e.type()), [&]<class T> { lanewise<extract_field<T, true>>(e); });
  with_word(e.type(), [&]<class T> { lanewise<extract_field<T>>(e); });
}

void lower_bfi(Emitter& e) {
  if (e.type() == Type::kB64 && departs(e, Departure::kWideFieldOperands))
    return lanewise<insert_field<uint64_t, true>>(e);
  with_cell(e.type(), [&]<class T> { lanewise<insert_field<T>>(e); });
}

void lower_szext(Emitter& e) {
  with_sign<int32_t>(isa::is_signed(e.type()), [&]<class T> {
    with_flag(e.has(Modifier::kClamp), [&]<bool Clamp> { threadwise<extend<T, Clamp>>(e); });
  });
}

template <bool Left>
void lower_shf(Emitter& e) {
  with_flag(e.has(Modifier::kClamp), [&]<bool Clamp> { lanewise<funnel_shift<Left, Clamp>>(e); });
}

}  // namespace

Lowerings bits_lowerings() {
  using enum Opcode;
  return {
      {kAnd, lower_logic<bit_and<uint32_t>, bit_and<uint64_t>>},
      {kOr, lower_logic<bit_or<uint32_t>, bit_or<uint64_t>>},
      {kXor, lower_logic<bit_xor<uint32_t>, bit_xor<uint64_t>>},
      {kNot, lower_logic<bit_not<uint32_t>, bit_not<uint64_t>>},
      {kCnot, [](Emitter& e) { with_integer(e.type(), [&]<class T> { threadwise<logical_not<T>>(e); }); }},
      {kLop3, lower_lop3},
      {kShl, [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<shift_left<T>>(e); }); }},
      {kShr, [](Emitter& e) { with_integer(e.type(), [&]<class T> { lanewise<shift_right<T>>(e); }); }},
      {kShfL, lower_shf<true>},
      {kShfR, lower_shf<false>},
      {kPopc, [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<count_ones<T>>(e); }); }},
      {kClz, [](Emitter& e) { with_cell(e.type(), [&]<class T> { threadwise<count_leading_zeros<T>>(e); }); }},
      {kBrev, [](Emitter& e) { with_cell(e.type(), [&]<class T> { threadwise<reverse_bits<T>>(e); }); }},
      {kBfind, lower_bfind},
      {kFns, lower_fns},
      {kBfe, lower_bfe},
      {kBfi, lower_bfi},
      {kSzext, lower_szext},
      {kBmsk,
       [](Emitter& e) { with_flag(e.has(Modifier::kClamp), [&]<bool Clamp> { threadwise<bit_mask<Clamp>>(e); }); }},
      {kPrmt, lower_prmt},
  };
}

}  // namespace ptxrun::ops
