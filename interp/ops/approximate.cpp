#include "interp/numerics/approximate.h"

#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

template <auto Function>
void lower(Emitter& e) {
  threadwise<Function>(e, e.all_slots(), float_mode_of(e));
}

}  // namespace

Family approximate_family() {
  return {
      {"rcp", lower<approximate_reciprocal>},
      {"sqrt", lower<approximate_square_root>},
      {"rsqrt", lower<approximate_reciprocal_root>},
      {"sin", lower<approximate_sine>},
      {"cos", lower<approximate_cosine>},
      {"lg2", lower<approximate_log2>},
      {"ex2", lower<approximate_exp2>},
      {"tanh", lower<approximate_tanh>},
      {"div", [](Emitter& e) { (e.has("full") ? lower<full_range_divide> : lower<approximate_divide>)(e); }},
  };
}

}  // namespace ptxrun::ops
