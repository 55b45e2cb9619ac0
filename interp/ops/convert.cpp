#include "interp/numerics/convert.h"

#include "interp/numerics/host_float.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

Conversion conversion_of(const Emitter& e) {
  const Type to = e.type(0);
  const Type from = e.type(1);
  // PTX 1.4 flushed only conversions that stayed within 32 bits.
  const bool may_flush = e.module().target.version > 14 || std::max(isa::bits_of(to), isa::bits_of(from)) < 64;
  return {.to = isa::is_integer(to) ? Format() : format_of(to),
          .from = isa::is_integer(from) ? Format() : format_of(from),
          .to_integer = integer_format_of(to),
          .from_integer = integer_format_of(from),
          .rounding = rounding_of(e),
          .to_integral = e.mnemonic().which({"rni", "rzi", "rmi", "rpi"}).has_value(),
          .flush = e.has("ftz") || (may_flush && (flushes(e, to) || flushes(e, from))),
          .saturate = e.has("sat"),
          .relu = e.has("relu"),
          .finite = e.has("satfinite")};
}

void lower_from_integer(Emitter& e, const Conversion& how) {
  const Type to = e.type(0);
  const Type from = e.type(1);
  if (isa::is_integer(to)) {
    if (how.saturate) return threadwise<saturate_integer>(e, e.all_slots(), how);
    return e.resize(e.slot("d"), to, e.slot("a"), from);
  }
  if (to == Type::kF32 && isa::bits_of(from) == 32 && how.rounding == Rounding::kNearestEven && !how.saturate &&
      e.options().host_level != HostLevel::kReference) {
    return with_sign<int32_t>(isa::is_signed(from), [&]<class T> { lanewise<host::f32_from<T>>(e); });
  }
  threadwise<integer_to_float>(e, e.all_slots(), how);
}

void lower_cvt(Emitter& e) {
  const Type to = e.type(0);
  const Type from = e.type(1);
  const Conversion how = conversion_of(e);
  if (isa::is_integer(from)) return lower_from_integer(e, how);
  if (isa::is_integer(to)) return threadwise<float_to_integer>(e, e.all_slots(), how);
  if (to == from && isa::bits_of(to) > 16 && !how.to_integral && !how.flush && !how.saturate)
    return e.copy(e.slot("d"), e.slot("a"));
  if (is_pair(from)) return threadwise<pair_to_pair>(e, e.all_slots(), how);
  if (is_pair(to)) return threadwise<floats_to_pair>(e, e.all_slots(), how);
  if (to == Type::kTf32) return threadwise<float_to_tf32>(e, e.all_slots(), how);
  threadwise<float_to_float>(e, e.all_slots(), how);
}

void lower_pack(Emitter& e) {
  threadwise<pack_integers>(e, {e.slot("d"), e.slot("a"), e.slot("b"), e.slot("c")}, conversion_of(e));
}

}  // namespace

Family convert_family() { return {{"cvt", lower_cvt}, {"cvt.pack", lower_pack}}; }

}  // namespace ptxrun::ops
