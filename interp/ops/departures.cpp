#include "interp/ops/departures.h"

#include <algorithm>

#include "interp/ir/literals.h"
#include "interp/machine/block.h"
#include "interp/machine/departure_log.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using enum Departure;

/// Slot 0 holds the manual's value. Each further one holds the value with one more of these departures.
struct Watched {
  std::vector<Departure> departures;
  Type type;
};

void compare_with_manual(const Op& op, const Step& step) {
  machine::DepartureLog* const log = step.block.config.departures;
  if (log == nullptr) return;
  const auto& watched = op.get<Watched>();
  const uint64_t mask = low_bits(isa::bits_of(watched.type));
  const auto value = [&](const Slot& slot, uint32_t thread) { return step.registers.read64(slot, thread) & mask; };
  const uint32_t warp_bytes = Slot::warp_bytes(op.slots[0].cell_size);
  uint64_t seen = 0;
  for (const uint32_t warp : step.threads.warps()) {
    const std::byte* const manual = step.registers.cells<std::byte>(op.slots.front(), warp);
    if (std::equal(manual, manual + warp_bytes, step.registers.cells<std::byte>(op.slots.back(), warp))) continue;
    for (const uint32_t lane : SetBits(step.threads[warp])) {
      const uint32_t thread = warp * kWarpSize + lane;
      const uint64_t expected = value(op.slots.front(), thread);
      const uint64_t given = value(op.slots.back(), thread);
      if (expected == given) continue;
      size_t cause = 0;
      while (value(op.slots[cause + 1], thread) == expected) ++cause;
      const Departure departure = watched.departures[cause];
      if ((seen & isa::bit_of(departure)) == 0) log->add(step.block, {departure, watched.type, expected, given});
      seen |= isa::bit_of(departure);
    }
  }
}

void emit_comparison(Emitter& e, Slots slots, Watched watched) {
  e.emit(Handler<Watched>{compare_with_manual, signature_of<compare_with_manual>()}, std::move(slots),
         std::move(watched));
}

/// The departures that can change an instruction's result, in some release and for some operands.
class Candidates {
 public:
  explicit Candidates(const Emitter& e) : e_(e) {
    using enum Opcode;
    if (e.is(kVadd, kVsub, kVabsdiff, kVmin, kVmax, kVshl, kVshr, kVset)) add_for_video();
    add(kVmadSignedWords, e.is(kVmad) && e.has(Modifier::kSat, Modifier::kShr7, Modifier::kShr15));
    add(kWideFieldOperands, e.is(kBfe, kBfi) && isa::bits_of(e.type()) == 64 && may_exceed_a_byte());
    add(kFnsLeastOffset, e.is(kFns));
    if (!e.is(kCvt)) return;
    add(kIgnoredFlush, e.type() == Type::kF16 && e.type(1) == Type::kF32 && e.has(Modifier::kRm, Modifier::kRp) &&
                           flushes(e, Type::kF32));
    add(kTf32Nan, e.has(Modifier::kRna));
  }

  std::vector<Departure> all;

 private:
  void add(Departure departure, bool applies) {
    if (applies && departs(e_, departure)) all.push_back(departure);
  }

  void add_for_video() {
    const std::string_view part = e_.instruction().operands.front().selector;
    const bool saturates = e_.has(Modifier::kSat);
    const bool shifts = e_.is(Opcode::kVshl, Opcode::kVshr);
    const bool compares = e_.has(Modifier::kMin, Modifier::kMax);
    add(shifts ? kVideoShiftedPart : kVideoNegativePart, saturates && !part.empty());
    add(kVideoUnsignedWord, saturates && part.empty() && !shifts && e_.type() == Type::kU32);
    add(e_.is(Opcode::kVset) ? kVsetSignedOperand : kVideoSecondOperation, compares);
    add(kVideoUpperHalf, part == "h1");
  }

  /// A field's start and length are the last two operands.
  bool may_exceed_a_byte() const {
    return std::ranges::any_of(std::span(e_.instruction().operands).last(2), [](const ir::Operand& operand) {
      return operand.values.front().kind != ir::Value::Kind::kConstant || operand.values.front().bits > UINT8_MAX;
    });
  }

  const Emitter& e_;
};

/// The departure is in the operand, so it shows whatever the instruction does with it.
void watch_literals(Emitter& e) {
  ir::for_each_value(e.instruction(), [&](const ir::Value& value, bool /*is_written*/) {
    if (!value.is_f32_literal || value.bits == 0 || !departs(e, kF32Literal)) return;
    emit_comparison(e, {e.constant(ir::widened_literal(value.bits), Type::kF64), e.constant(value.bits, Type::kF64)},
                    {{kF32Literal}, Type::kF64});
  });
}

}  // namespace

std::function<void()> watch_departures(Emitter& emitter, Lowering lowering) {
  watch_literals(emitter);
  std::vector<Departure> departures = Candidates(emitter).all;
  if (departures.empty()) return [] {};
  const ir::Operand& operand = emitter.instruction().operands.front();
  const ir::Value& written = operand.values.front();
  if (written.reg == nullptr) return [] {};

  // The instruction runs once for each value to compare. Its result may be an operand too, so that is put back.
  const Slot result = emitter.source(written, written.reg->type);
  const Slot before = emitter.temporary(written.reg->type);
  emitter.copy(before, result);
  Options options = emitter.options();
  for (const Departure each : departures) options.profile.compiler.mended |= isa::bit_of(each);
  Slots values;
  for (const Departure each : departures) {
    Emitter trial(emitter.instruction(), emitter.frame(), emitter.layout(), emitter.code(), options);
    lowering(trial);
    trial.finish();
    emitter.copy(values.emplace_back(emitter.temporary(written.reg->type)), result);
    emitter.copy(result, before);
    options.profile.compiler.mended &= ~isa::bit_of(each);
  }
  values.push_back(result);
  return [&emitter, values, watched = Watched{std::move(departures), operand.type}] {
    emit_comparison(emitter, values, watched);
  };
}

void watch_forbidden_fusion(Emitter& emitter) {
  emit_comparison(emitter, {emitter.slot("b"), emitter.slot("a")}, {{kPairFusion}, Type::kF32x2});
}

}  // namespace ptxrun::ops
