#include "interp/numerics/approximate.h"

#include "interp/ops/families.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {

using namespace numerics;

Family approximate_family() {
  return {
      {"rcp", lower_soft<approximate_reciprocal>},
      {"sqrt", lower_soft<approximate_square_root>},
      {"rsqrt", lower_soft<approximate_reciprocal_root>},
      {"sin", lower_soft<approximate_sine>},
      {"cos", lower_soft<approximate_cosine>},
      {"lg2", lower_soft<approximate_log2>},
      {"ex2", lower_soft<approximate_exp2>},
      {"tanh", lower_soft<approximate_tanh>},
      {"div", [](Emitter& e) { (e.has("full") ? lower_soft<full_range_divide> : lower_soft<approximate_divide>)(e); }},
  };
}

}  // namespace ptxrun::ops
