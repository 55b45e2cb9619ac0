#include "interp/ops/partial_access.h"

#include <algorithm>

namespace ptxrun::ops {
namespace {

/// This is an unlikely operand, so a compare-and-swap that expects it has taken it from a load.
constexpr std::byte kFiller{0xA5};

/// Other cores may be updating the same word.
constinit std::mutex partial_updates;

}  // namespace

const ir::Register* rounded_address_in(const ir::Instruction& instruction) {
  if (!instruction.is(Opcode::kAnd) || isa::bits_of(instruction.mnemonic->type()) < 32) return nullptr;
  const uint32_t width = isa::bits_of(instruction.mnemonic->type());
  const ir::Value& mask = instruction.operands[2].values.front();
  const ir::Register* const source = instruction.operands[1].values.front().reg;
  if (mask.kind != ir::Value::Kind::kConstant || source == nullptr || source->module_scope) return nullptr;
  constexpr uint64_t kWithinWord = 3;
  const bool rounds = (~mask.bits & low_bits(width)) <= kWithinWord;
  return rounds || (width == 64 && mask.bits <= kWithinWord) ? source : nullptr;
}

PartialAccess::PartialAccess(const Op& op, const Step& step, const machine::Accessor& accessor, uint32_t thread,
                             uint64_t address)
    : op_(op),
      step_(step),
      accessor_(accessor),
      thread_(thread),
      address_(accessor.masked(address)),
      inside_(accessor.part_inside(address_)),
      inner_bytes_(static_cast<uint32_t>(low_bits(static_cast<uint32_t>(inside_.size)) << (inside_.base - address_))) {
  const bool is_update = accessor.direction() == Direction::kAtomic;
  if (!(is_update ? is_harmless_update() : is_harmless_load())) accessor.report_out_of_bounds(thread, address_);
  if (is_update) lock_ = std::unique_lock(partial_updates);
  // Observers number an access's bytes from its start. Only a variation begins an allocation inside a word.
  if (inside_.base == address_) announce(step, thread, accessor.direction(), {inside_.host, inside_.size});
  copy_.fill(kFiller);
  std::copy_n(inside_.host, inside_.size, &copy_[inside_.base - address_]);
}

void PartialAccess::finish() {
  if (accessor_.direction() != Direction::kAtomic) return;
  for (uint32_t byte = 0; byte < accessor_.size(); ++byte) {
    if ((inner_bytes_ >> byte & 1) == 0 && copy_[byte] != kFiller)
      return accessor_.report_out_of_bounds(thread_, address_);
  }
  std::copy_n(&copy_[inside_.base - address_], inside_.size, inside_.host);
}

/// Where the byte lies whose address was rounded down to this word, by this function or one of its callers.
PartialAccess::Target PartialAccess::target() const {
  Target target = Target::kUnknown;
  if (accessor_.size() > sizeof(uint32_t)) return target;
  for (const machine::Activation* call = step_.block.here().activation; call != nullptr; call = call->caller) {
    for (const machine::Slot& slot : call->code->rounded_addresses) {
      // The low halves of a generic address and of its state space's are equal.
      const uint32_t byte = call->registers.read32(slot, thread_) - static_cast<uint32_t>(address_);
      if (byte >= accessor_.size()) continue;
      const bool is_inside = (inner_bytes_ >> byte & 1) != 0;
      if (is_inside && byte != 0) return Target::kInside;
      // The word's first byte may be no more than the rounded address itself, so any other counts for more.
      if (byte != 0 || target == Target::kUnknown) target = is_inside ? Target::kInside : Target::kOutside;
    }
  }
  return target;
}

bool PartialAccess::is_harmless_load() const {
  const ir::Function& function = *step_.block.here().activation->code->function;
  const ir::UsedBytes& analysis = step_.block.grid.used_bytes.try_emplace(&function, function).first->second;
  const uint32_t used = analysis.of(*op_.instruction);
  // A load of which nothing is used was not widened.
  if (used != 0 && (used & ~inner_bytes_) == 0) return true;
  // A compare-and-swap of the loaded value is checked when it runs.
  return target() == Target::kInside || analysis.is_compared_by_swap(*op_.instruction);
}

bool PartialAccess::has_outer_bytes(Uint128 value, std::byte each) const {
  for (uint32_t byte = 0; byte < accessor_.size(); ++byte) {
    if ((inner_bytes_ >> byte & 1) == 0 && static_cast<std::byte>(value >> 8 * byte) != each) return false;
  }
  return true;
}

/// The op's slots are the result, b, c and the address.
bool PartialAccess::is_harmless_update() const {
  const isa::Mnemonic& mnemonic = *op_.instruction->mnemonic;
  if (isa::bytes_of(mnemonic.type()) != accessor_.size()) return false;
  const Uint128 operand = step_.registers.read(op_.slots[1], thread_);
  if (mnemonic.has(Modifier::kOr, Modifier::kXor)) return has_outer_bytes(operand, std::byte{0});
  if (mnemonic.has(Modifier::kAnd)) return has_outer_bytes(operand, std::byte{0xFF});
  // A word of the program's own that ends outside is an overrun, even while nothing carries that far.
  return target() == Target::kInside || (mnemonic.has(Effect::kCompareAndSwap) && has_outer_bytes(operand, kFiller));
}

}  // namespace ptxrun::ops
