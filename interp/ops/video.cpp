#include "interp/numerics/video.h"

#include "interp/ops/departures.h"
#include "interp/ops/families.h"
#include "interp/ops/lanewise.h"
#include "interp/ops/modifiers.h"

namespace ptxrun::ops {
namespace {

using namespace numerics;
using Operation = VideoMode::Operation;

/// Selectors name the highest lane first. `first_default` is the part that lane 0 takes when there is none.
VideoMode::Parts parts_of(std::string_view selector, uint32_t lanes, bool is_signed, uint32_t first_default) {
  const uint32_t width = selector.empty() ? 32 / lanes : selector.front() == 'b' ? 8 : 16;
  VideoMode::Parts parts{{static_cast<uint8_t>(width), is_signed}};
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    parts.index[lane] = static_cast<uint8_t>(lane + 1 < selector.size() ? selector[selector.size() - 1 - lane] - '0'
                                                                        : first_default + lane);
  }
  return parts;
}

VideoMode::Departures departures_of(const Emitter& e) {
  return {.upper_half = departs(e, Departure::kVideoUpperHalf),
          .negative_part = departs(e, Departure::kVideoNegativePart),
          .shifted_part = departs(e, Departure::kVideoShiftedPart),
          .unsigned_word = departs(e, Departure::kVideoUnsignedWord),
          .second_operation = departs(e, Departure::kVideoSecondOperation),
          .signed_words = departs(e, Departure::kVmadSignedWords)};
}

VideoMode mode_of(const Emitter& e, Operation operation, uint32_t lanes) {
  const ir::Operand& d = *e.instruction().operand("d");
  const ir::Operand& a = *e.instruction().operand("a");
  const ir::Operand& b = *e.instruction().operand("b");
  // vset has no type for its result.
  const size_t a_type = operation == Operation::kCompare ? 0 : 1;
  const bool is_signed = isa::is_signed(e.type(0)) && (a_type != 0 || departs(e, Departure::kVsetSignedOperand));
  VideoMode mode{.operation = operation,
                 .d = parts_of(d.selector, lanes, is_signed, 0),
                 .a = parts_of(a.selector, lanes, isa::is_signed(e.type(a_type)), 0),
                 .b = parts_of(b.selector, lanes, isa::is_signed(e.type(a_type + 1)), lanes == 1 ? 0 : lanes),
                 .lane_mask = static_cast<uint8_t>(d.selector.empty() ? low_bits(lanes) : 0),
                 .relations = static_cast<uint8_t>(relations_of(e)),
                 .scale = static_cast<uint8_t>(e.has(Modifier::kShr7)    ? 7
                                               : e.has(Modifier::kShr15) ? 15
                                                                         : 0),
                 .saturate = e.has(Modifier::kSat),
                 .clamp_shift = e.has(Modifier::kClamp),
                 .plus_one = e.has(Modifier::kPo),
                 .negate_product = a.values.front().negated != b.values.front().negated,
                 .departures = departures_of(e)};
  for (const char digit : d.selector.substr(d.selector.empty() ? 0 : 1)) mode.lane_mask |= 1 << (digit - '0');
  if (const ir::Operand* c = e.instruction().operand("c")) mode.negate_c = c->values.front().negated;
  if (const auto second = e.mnemonic().which({Modifier::kAdd, Modifier::kMin, Modifier::kMax})) {
    mode.second = static_cast<VideoMode::Second>(*second + 1);
  } else if (!d.selector.empty()) {
    mode.second = VideoMode::Second::kMerge;
  }
  return mode;
}

template <auto Function, Operation Which, uint32_t LaneCount>
void lower(Emitter& e) {
  threadwise<Function>(e, {e.slot("d"), e.slot("a"), e.slot("b"), e.slot("c")}, mode_of(e, Which, LaneCount));
}

template <Operation Which>
constexpr Lowering kScalar = lower<video_scalar, Which, 1>;
template <Operation Which, uint32_t LaneCount>
constexpr Lowering kSimd = lower<video_simd, Which, LaneCount>;

}  // namespace

Lowerings video_lowerings() {
  using enum Operation;
  return {
      {Opcode::kVadd, kScalar<kAdd>},
      {Opcode::kVadd2, kSimd<kAdd, 2>},
      {Opcode::kVadd4, kSimd<kAdd, 4>},
      {Opcode::kVsub, kScalar<kSubtract>},
      {Opcode::kVsub2, kSimd<kSubtract, 2>},
      {Opcode::kVsub4, kSimd<kSubtract, 4>},
      {Opcode::kVabsdiff, kScalar<kAbsoluteDifference>},
      {Opcode::kVabsdiff2, kSimd<kAbsoluteDifference, 2>},
      {Opcode::kVabsdiff4, kSimd<kAbsoluteDifference, 4>},
      {Opcode::kVmin, kScalar<kMinimum>},
      {Opcode::kVmin2, kSimd<kMinimum, 2>},
      {Opcode::kVmin4, kSimd<kMinimum, 4>},
      {Opcode::kVmax, kScalar<kMaximum>},
      {Opcode::kVmax2, kSimd<kMaximum, 2>},
      {Opcode::kVmax4, kSimd<kMaximum, 4>},
      {Opcode::kVset, kScalar<kCompare>},
      {Opcode::kVset2, kSimd<kCompare, 2>},
      {Opcode::kVset4, kSimd<kCompare, 4>},
      {Opcode::kVavrg2, kSimd<kAverage, 2>},
      {Opcode::kVavrg4, kSimd<kAverage, 4>},
      {Opcode::kVshl, kScalar<kShiftLeft>},
      {Opcode::kVshr, kScalar<kShiftRight>},
      {Opcode::kVmad, lower<video_multiply_add, kAdd, 1>},
  };
}

}  // namespace ptxrun::ops
