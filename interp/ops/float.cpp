#include "interp/numerics/host_float.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

template <auto Reference, auto HostF32, auto HostF64>
void lower_either(Emitter& e) {
  const FloatMode mode = float_mode_of(e);
  const bool host_agrees = e.options().host_level != HostLevel::kReference && mode.rounding == Rounding::kNearestEven &&
                           !mode.flush && !mode.saturate;
  if (host_agrees && mode.format == kF32) return lanewise<HostF32>(e);
  if (host_agrees && mode.format == kF64) return lanewise<HostF64>(e);
  lower_soft<Reference>(e);
}

void lower_fma(Emitter& e) {
  const FloatMode mode = float_mode_of(e);
  if (mode.format == kBf16 && mode.rounding != Rounding::kNearestEven) return lower_soft<bf16_directed_multiply_add>(e);
  lower_either<float_multiply_add, host::multiply_add<uint32_t>, host::multiply_add<uint64_t>>(e);
}

/// rcp takes .ftz on f64, and ignores it.
void lower_rcp(Emitter& e) {
  FloatMode mode = float_mode_of(e);
  if (mode.format == kF64 && std::exchange(mode.flush, false))
    return threadwise<float_reciprocal>(e, e.all_slots(), mode);
  lower_either<float_reciprocal, host::reciprocal<uint32_t>, host::reciprocal<uint64_t>>(e);
}

struct ClassTest {
  Format format;
  FloatClass wanted;
};
bool test_class(uint64_t a, ClassTest test) { return is_in_class(test.format, a, test.wanted); }

void lower_testp(Emitter& e) {
  const size_t wanted =
      e.mnemonic().which({"finite", "infinite", "number", "notanumber", "normal", "subnormal"}).value_or(0);
  threadwise<test_class>(e, e.all_slots(), ClassTest{format_of(e.type()), static_cast<FloatClass>(wanted)});
}

using F32 = uint32_t;
using F64 = uint64_t;

}  // namespace

Family float_family() {
  return {
      {"add", lower_either<float_add, host::add<F32>, host::add<F64>>},
      {"sub", lower_either<float_subtract, host::subtract<F32>, host::subtract<F64>>},
      {"mul", lower_either<float_multiply, host::multiply<F32>, host::multiply<F64>>},
      {"fma", lower_fma},
      {"mad", lower_fma},
      {"div", lower_either<float_divide, host::divide<F32>, host::divide<F64>>},
      {"rcp", lower_rcp},
      {"sqrt", lower_either<float_square_root, host::square_root<F32>, host::square_root<F64>>},
      {"neg", lower_either<float_negate, host::negate<F32>, host::negate<F64>>},
      {"abs", lower_either<float_absolute, host::absolute<F32>, host::absolute<F64>>},
      {"min", lower_soft<float_minimum>},
      {"max", lower_soft<float_maximum>},
      {"copysign", lower_soft<float_copy_sign>},
      {"testp", lower_testp},
  };
}

}  // namespace ptxrun::ops
