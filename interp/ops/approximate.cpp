#include "interp/numerics/approximate.h"

#include "interp/ops/families.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;
using namespace numerics::approximate;

template <auto Plain, auto Flushing>
void lower_f32(Emitter& e) {
  if (flushes(e, Type::kF32)) return lanewise<Flushing>(e);
  lanewise<Plain>(e);
}

void lower_rcp(Emitter& e) {
  if (e.type() == Type::kF64) return threadwise<upper_reciprocal>(e);
  lower_f32<reciprocal<false>, reciprocal<true>>(e);
}

void lower_rsqrt(Emitter& e) {
  if (e.type() == Type::kF32) return lower_f32<reciprocal_root<false>, reciprocal_root<true>>(e);
  if (e.has(Modifier::kFtz)) return threadwise<upper_reciprocal_root>(e);
  threadwise<refined_reciprocal_root>(e);
}

void lower_ex2(Emitter& e) {
  if (e.type() != Type::kF32) return lower_soft<narrow_exp2>(e);
  lower_f32<approximate::exp2<false>, approximate::exp2<true>>(e);
}

void lower_tanh(Emitter& e) {
  if (e.type() != Type::kF32) return lower_soft<narrow_tanh>(e);
  lanewise<sfu::tanh>(e);
}

void lower_div(Emitter& e) {
  if (e.has(Modifier::kFull)) return lower_f32<approximate::divide<false, true>, approximate::divide<true, true>>(e);
  lower_f32<approximate::divide<false, false>, approximate::divide<true, false>>(e);
}

}  // namespace

Lowerings approximate_lowerings() {
  using enum Opcode;
  return {
      {kRcp, lower_rcp},
      {kSqrt, lower_f32<approximate::square_root<false>, approximate::square_root<true>>},
      {kRsqrt, lower_rsqrt},
      {kSin, [](Emitter& e) { lanewise<sine>(e); }},
      {kCos, [](Emitter& e) { lanewise<cosine>(e); }},
      {kLg2, lower_f32<approximate::log2<false>, approximate::log2<true>>},
      {kEx2, lower_ex2},
      {kTanh, lower_tanh},
      {kDiv, lower_div},
  };
}

}  // namespace ptxrun::ops
