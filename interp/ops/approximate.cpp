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
  if (e.has("ftz")) return threadwise<upper_reciprocal_root>(e);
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
  if (e.has("full")) return lower_f32<approximate::divide<false, true>, approximate::divide<true, true>>(e);
  lower_f32<approximate::divide<false, false>, approximate::divide<true, false>>(e);
}

}  // namespace

Family approximate_family() {
  return {
      {"rcp", lower_rcp},
      {"sqrt", lower_f32<approximate::square_root<false>, approximate::square_root<true>>},
      {"rsqrt", lower_rsqrt},
      {"sin", [](Emitter& e) { lanewise<sine>(e); }},
      {"cos", [](Emitter& e) { lanewise<cosine>(e); }},
      {"lg2", lower_f32<approximate::log2<false>, approximate::log2<true>>},
      {"ex2", lower_ex2},
      {"tanh", lower_tanh},
      {"div", lower_div},
  };
}

}  // namespace ptxrun::ops
