#include "interp/ops/open_results.h"

#include <limits>

#include "interp/ops/access.h"
#include "interp/ops/modifiers.h"
#include "support/text.h"

namespace ptxrun::ops {
namespace {

using machine::Variation;

constexpr uint64_t kEveryBit = ~uint64_t{0};
/// Those that neither a wait nor pending_count reads.
constexpr uint64_t kOpaqueStateBits = low_bits(42);

/// slots: the result, and whether it is open. The parameter says which of its bits.
void scramble(const Op& op, const Step& step) {
  const machine::Grid& grid = step.block.grid;
  step.threads.for_each([&](uint32_t thread) {
    if (step.registers.read(op.slots[1], thread) == 0) return;
    const uint64_t noise = grid.variation.bits(grid.steps, thread) & op.parameters<uint64_t>();
    step.registers.write(op.slots[0], thread, step.registers.read(op.slots[0], thread) ^ noise);
  });
}

template <class T>
bool has_no_quotient(T a, T b) {
  return b == 0 || (std::is_signed_v<T> && a == std::numeric_limits<T>::min() && b == static_cast<T>(-1));
}
bool is_beyond(uint32_t a, uint32_t b, uint32_t most) { return std::max(a, b) > most; }

struct OpenBits {
  Slot where;  ///< A predicate.
  uint64_t bits = kEveryBit;
};

/// Emits what must read the operands before the instruction changes them.
std::optional<OpenBits> find_open_bits(Emitter& e) {
  const std::string& name = e.mnemonic().name();
  const auto source = [&](size_t index) { return e.slots(e.instruction().operands[index]).front(); };
  const auto beyond = [&](size_t first, size_t second, uint32_t most) {
    const Slot where = e.temporary(Type::kPred);
    threadwise<is_beyond>(e, {where, source(first), source(second), e.constant(most, Type::kU32)});
    return OpenBits{where};
  };
  if (is_one_of(name, {"div", "rem"}) && isa::is_integer(e.type())) {
    const Slot where = e.temporary(Type::kPred);
    with_integer(e.type(), [&]<class T> { threadwise<has_no_quotient<T>>(e, {where, source(1), source(2)}); });
    return OpenBits{where};
  }
  if (name == "fns") return beyond(2, 2, 31);
  // The manual restricts a field's start and length to a byte. Only the 32-bit instructions ignore the rest.
  if (name == "bfe" && isa::bits_of(e.type()) == 64) return beyond(2, 3, 255);
  if (name == "bfi" && isa::bits_of(e.type()) == 64) return beyond(3, 4, 255);
  if (name.starts_with("createpolicy")) return OpenBits{e.constant(1, Type::kPred)};
  if (name.starts_with("mbarrier.arrive")) return OpenBits{e.constant(1, Type::kPred), kOpaqueStateBits};
  return std::nullopt;
}

void discard(const Op& op, const Step& step) {
  constexpr uint32_t kLineBytes = 128;
  for_each_warp_access(op, step, op.parameters<Reach>(), machine::Direction::kWrite, kLineBytes,
                       [&](uint32_t /*warp*/, machine::SetBits lanes, const WarpPointers& at) {
                         for (const uint32_t lane : lanes) step.block.grid.variation.fill({at[lane], kLineBytes}, 0);
                       });
}

struct NanResults {
  Variation variation;
  numerics::Format format;
  uint32_t count;  ///< In a register.
};

void change_nans(const Op& op, const Step& step) {
  const auto results = op.parameters<NanResults>();
  const numerics::Format format = results.format;
  step.threads.for_each([&](uint32_t thread) {
    for (const Slot& slot : op.slots) {
      auto bits = static_cast<uint64_t>(step.registers.read(slot, thread));
      for (uint32_t shift = 0; shift < results.count * format.width(); shift += format.width()) {
        if (!format.is_nan(bits >> shift)) continue;
        const uint64_t noise = results.variation.bits(step.block.grid.steps, thread, shift);
        bits ^= (noise & (format.sign_bit() | (format.quiet_bit() - 1))) << shift;
        bits |= format.quiet_bit() << shift;
      }
      step.registers.write(slot, thread, bits);
    }
  });
}

/// The registers themselves, however wide.
Slots result_registers(Emitter& e) {
  Slots slots;
  for (const ir::Value& value : e.instruction().operands.front().values) {
    if (value.reg != nullptr) slots.push_back(e.source(value, value.reg->type));
  }
  return slots;
}

void vary_nans(Emitter& e) {
  const isa::Mnemonic& mnemonic = e.mnemonic();
  const bool is_product = is_one_of(mnemonic.name(), {"mma", "wmma.mma", "wgmma.mma_async"});
  const bool computes = is_one_of(mnemonic.form().family, {"float", "approximate", "convert"}) &&
                        !is_one_of(mnemonic.name(), {"copysign", "testp"});
  // The manual gives the NaN of the 8-bit formats.
  if ((!is_product && !computes) || !is_floating(e.type()) || format_of(e.type()).width() == 8) return;
  const numerics::Format format = e.type() == Type::kTf32 ? numerics::kF32 : format_of(e.type());
  const bool is_packed = is_pair(e.type()) || (is_product && format.width() == 16);
  e.emit(change_nans, result_registers(e),
         NanResults{Variation(e.options().nan_variation), format, is_packed ? 2U : 1U});
}

}  // namespace

void lower_with_open_results(Emitter& emitter, Lowering lowering) {
  const bool varies = emitter.options().variation != 0;
  const bool is_call = emitter.instruction().is_call();
  const std::optional<OpenBits> open = varies && !is_call ? find_open_bits(emitter) : std::nullopt;
  lowering(emitter);
  emitter.finish();
  if (open) {
    for (const Slot& result : result_registers(emitter)) emitter.emit(scramble, {result, open->where}, open->bits);
  }
  if (varies && is_call)
    emitter.emit(scramble, {emitter.frame().carry_flag(), emitter.constant(1, Type::kPred)}, uint64_t{1});
  if (varies && emitter.instruction().is("discard")) {
    Slots slots;
    const Reach reach = reach_of(emitter, 1, slots);
    emitter.emit(discard, slots, reach);
  }
  if (emitter.options().nan_variation != 0 && !is_call) vary_nans(emitter);
}

}  // namespace ptxrun::ops
