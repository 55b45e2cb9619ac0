#include "interp/numerics/compare.h"

#include "interp/numerics/bits.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;

/// With the operands swapped or the result inverted, every test is one of a few.
template <class T, auto Read>
void emit_on_host(Emitter& e, Slots slots, uint32_t relations) {
  constexpr bool kIsInteger = std::is_integral_v<decltype(Read(T()))>;
  const Inversion inversion{kIsInteger ? std::popcount(relations % kUnordered) > 1 : (relations & kUnordered) != 0};
  relations = (inversion.is_inverted ? ~relations : relations) % kUnordered;
  if ((relations & (kLess | kGreater)) == kGreater) {
    std::swap(slots[1], slots[2]);
    relations ^= kLess | kGreater;
  }
  if (relations == kLess) return lanewise<compare_on_host<T, Read, kLess>>(e, slots, inversion);
  if (relations == kEqual) return lanewise<compare_on_host<T, Read, kEqual>>(e, slots, inversion);
  if constexpr (!kIsInteger) {
    if (relations == (kLess | kEqual)) return lanewise<compare_on_host<T, Read, kLess | kEqual>>(e, slots, inversion);
    if (relations == (kLess | kGreater))
      return lanewise<compare_on_host<T, Read, kLess | kGreater>>(e, slots, inversion);
    if (relations != 0) return lanewise<compare_on_host<T, Read, kLess | kEqual | kGreater>>(e, slots, inversion);
  }
  e.copy(slots[0], e.constant(inversion.is_inverted ? 1 : 0, Type::kPred));
}

float flushed_real(uint32_t bits) { return host::real(host::flushed(bits)); }

/// slots: the predicate, then the two values.
void emit_compare(Emitter& e, const Slots& slots, Type type, uint32_t relations, bool upper_half = false) {
  const bool is_reference = e.options().host_level == HostLevel::kReference;
  if (!is_floating(type)) {
    return with_integer(type, [&]<class T> {
      is_reference ? threadwise<compare<T>>(e, slots, Test{relations})
                   : emit_on_host<T, identity<T>>(e, slots, relations);
    });
  }
  const Test test{relations, format_of(type), flushes(e, type)};
  if (upper_half) return threadwise<compare_floats<16>>(e, slots, test);
  if (is_reference || test.format.width() == 16 || (test.flush && test.format != kF32))
    return threadwise<compare_floats<0>>(e, slots, test);
  if (test.flush) return emit_on_host<uint32_t, flushed_real>(e, slots, relations);
  with_cell(type, [&]<class T> { emit_on_host<T, host::real<T>>(e, slots, relations); });
}

/// The instruction's test of `a` and `b`, joined with `c`. The second is that of the upper halves of a pair, or else
/// that of the opposite test.
std::array<Slot, 2> emit_tests(Emitter& e, Type type, bool wants_second) {
  const Slot a = e.slot("a");
  const Slot b = e.slot("b");
  std::array<Slot, 2> tests = {e.temporary(Type::kPred), e.temporary(Type::kPred)};
  const auto join = e.mnemonic().which({Modifier::kAnd, Modifier::kOr, Modifier::kXor});
  for (size_t i = 0; i < (wants_second ? 2 : 1); ++i) {
    const bool opposite = i == 1 && !is_pair(type);
    emit_compare(e, {tests[i], a, b}, type, opposite ? ~relations_of(e) : relations_of(e), i == 1 && !opposite);
    if (!join) continue;
    constexpr std::array kJoins = {maskwise<bit_and<uint32_t>>, maskwise<bit_or<uint32_t>>,
                                   maskwise<bit_xor<uint32_t>>};
    kJoins[*join](e, {tests[i], tests[i], e.slot("c")});
  }
  return tests;
}

void lower_setp(Emitter& e) {
  const bool has_pair = e.instruction().operands.front().predicate.has_value();
  if (!has_pair && e.instruction().operand("c") == nullptr)
    return emit_compare(e, e.all_slots(), e.type(), relations_of(e));
  const auto [first, second] = emit_tests(e, e.type(), has_pair);
  if (has_pair) e.copy(e.paired_predicate(), second);
  e.copy(e.slot("d"), first);
}

uint32_t truth_value(bool low, bool high, uint32_t if_low, uint32_t if_high) {
  return (low ? if_low : 0) | (high ? if_high : 0);
}

void lower_set(Emitter& e) {
  const bool paired = is_pair(e.type(1));
  const uint64_t truth = is_floating(e.type()) ? format_of(e.type()).one() : low_bits(paired ? 16 : 32);
  const auto [low, high] = emit_tests(e, e.type(1), paired);
  lanewise<truth_value>(e, {e.slot("d"), low, paired ? high : low, e.constant(truth, Type::kB32),
                            e.constant(paired ? truth << 16 : 0, Type::kB32)});
}

void lower_slct(Emitter& e) {
  const Slot takes_a = e.temporary(Type::kPred);
  emit_compare(e, {takes_a, e.slot("c"), e.constant(0, e.type(1))}, e.type(1), kGreater | kEqual);
  with_cell(e.type(),
            [&]<class T> { lanewise<numerics::select<T>>(e, {e.slot("d"), e.slot("a"), e.slot("b"), takes_a}); });
}

}  // namespace

Lowerings compare_lowerings() {
  using enum Opcode;
  return {
      {kSetp, lower_setp},
      {kSet, lower_set},
      {kSelp, [](Emitter& e) { with_cell(e.type(), [&]<class T> { lanewise<numerics::select<T>>(e); }); }},
      {kSlct, lower_slct},
  };
}

}  // namespace ptxrun::ops
