#include "interp/numerics/bits.h"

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
  if (e.has("or")) return threadwise<lookup3_and_test<true>>(e);
  if (e.has("and")) return threadwise<lookup3_and_test<false>>(e);
  lanewise<lookup3>(e);
}

void lower_prmt(Emitter& e) {
  const auto mode = e.mnemonic().which({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (!mode) return lanewise<permute>(e);
  threadwise<permute_in_mode>(e, e.all_slots(), static_cast<PermuteMode>(*mode));
}

void lower_bfind(Emitter& e) {
  with_word(e.type(), [&]<class T> {
    with_flag(e.has("shiftamt"), [&]<bool AsShift> { threadwise<find_leading_bit<T, AsShift>>(e); });
  });
}

void lower_szext(Emitter& e) {
  with_sign<int32_t>(isa::is_signed(e.type()),
                     [&]<class T> { with_flag(e.has("clamp"), [&]<bool Clamp> { threadwise<extend<T, Clamp>>(e); }); });
}

template <bool Left>
void lower_shf(Emitter& e) {
  with_flag(e.has("clamp"), [&]<bool Clamp> { lanewise<funnel_shift<Left, Clamp>>(e); });
}

}  // namespace

Family bits_family() {
  return {
      {"and", lower_logic<bit_and<uint32_t>, bit_and<uint64_t>>},
      {"or", lower_logic<bit_or<uint32_t>, bit_or<uint64_t>>},
      {"xor", lower_logic<bit_xor<uint32_t>, bit_xor<uint64_t>>},
      {"not", lower_logic<bit_not<uint32_t>, bit_not<uint64_t>>},
      {"cnot", [](Emitter& e) { with_integer(e.type(), [&]<class T> { threadwise<logical_not<T>>(e); }); }},
      {"lop3", lower_lop3},
      {"shl", [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<shift_left<T>>(e); }); }},
      {"shr", [](Emitter& e) { with_integer(e.type(), [&]<class T> { lanewise<shift_right<T>>(e); }); }},
      {"shf.l", lower_shf<true>},
      {"shf.r", lower_shf<false>},
      {"popc", [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<count_ones<T>>(e); }); }},
      {"clz", [](Emitter& e) { with_cell(e.type(), [&]<class T> { threadwise<count_leading_zeros<T>>(e); }); }},
      {"brev", [](Emitter& e) { with_cell(e.type(), [&]<class T> { threadwise<reverse_bits<T>>(e); }); }},
      {"bfind", lower_bfind},
      {"fns", [](Emitter& e) { threadwise<find_nth_set>(e); }},
      {"bfe", [](Emitter& e) { with_word(e.type(), [&]<class T> { lanewise<extract_field<T>>(e); }); }},
      {"bfi", [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<insert_field<T>>(e); }); }},
      {"szext", lower_szext},
      {"bmsk", [](Emitter& e) { with_flag(e.has("clamp"), [&]<bool Clamp> { threadwise<bit_mask<Clamp>>(e); }); }},
      {"prmt", lower_prmt},
  };
}

}  // namespace ptxrun::ops
