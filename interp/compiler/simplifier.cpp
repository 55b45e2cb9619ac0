#include "interp/compiler/simplifier.h"

#include <algorithm>

#include "interp/compiler/constant_folding.h"

namespace ptxrun::compiler {
namespace {

std::optional<uint64_t> folded(const isa::Mnemonic& mnemonic, const std::vector<Origin>& inputs) {
  std::vector<uint64_t> constants;
  for (const Origin& input : inputs) {
    if (!input.constant) return std::nullopt;
    constants.push_back(*input.constant);
  }
  return fold(mnemonic, constants);
}

bool is_plain_float_copy(const isa::Mnemonic& mnemonic) {
  using enum Modifier;
  return mnemonic.is(Opcode::kCvt) && mnemonic.type() == mnemonic.type(1) && mnemonic.has(kF32, kF64) &&
         !mnemonic.has(kRni, kRzi, kRmi, kRpi);
}

}  // namespace

bool is_speculable(const Instruction& instruction) { return instruction.effects().is_pure(Effect::kCarryIn); }

bool expands_to_branches(const Instruction& instruction) {
  using enum Opcode;
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  if (mnemonic.has(Effect::kCall, Effect::kFence)) return !mnemonic.has(Modifier::kMbarrierInit);
  if (mnemonic.is(kRsqrt)) return mnemonic.type() == Type::kF64 && !mnemonic.has(Modifier::kFtz);
  return mnemonic.is(kDiv, kRem, kRcp, kSqrt) && !is_approximate(mnemonic) && mnemonic.type() != Type::kU32;
}

bool Simplifier::gives_fixed_values(uint32_t index) const {
  const Instruction& instruction = body_[index];
  const std::vector<Origin>& inputs = flow_.nodes[index].inputs;
  if (instruction.is(Opcode::kMov, Opcode::kNeg, Opcode::kAbs))
    return std::ranges::all_of(inputs, [&](const Origin& input) { return flow_.is_fixed(input); });
  if (!instruction.is(Opcode::kLd)) return false;
  const Space space = instruction.mnemonic->space();
  const uint32_t base = inputs.front().node;
  const bool is_copied_address = base < body_.size() && body_[base].is(Opcode::kMov);
  const Value& address = (is_copied_address ? body_[base] : instruction).operands[1].values.front();
  return address.variable != nullptr && address.reg == nullptr &&
         (space == Space::kConst || (space == Space::kParam && address.variable->role == Variable::Role::kKernelInput));
}

std::vector<Origin> Simplifier::simplify(uint32_t index, size_t results) {
  const isa::Mnemonic& mnemonic = *body_[index].mnemonic;
  const std::vector<Origin>& inputs = flow_.nodes[index].inputs;
  if (mnemonic.is(Opcode::kMov)) {
    const bool takes_address = body_[index].operands[1].values.front().variable != nullptr;
    return takes_address ? std::vector<Origin>() : simplify_move(inputs, results);
  }
  if (results != 1) return {};
  if (mnemonic.is(Opcode::kSelp) && inputs[2].constant) return {inputs[*inputs[2].constant != 0 ? 0 : 1]};
  if (mnemonic.is(Opcode::kSelp) && inputs[0] == inputs[1]) return {inputs[0]};
  if (const auto constant = flow_.nodes[index].folded = folded(mnemonic, inputs)) return {{.constant = constant}};
  if (const auto copy = simplify_arithmetic(index)) return {*copy};
  return {};
}

/// Sees through packing that undoes an unpacking, and the reverse.
std::vector<Origin> Simplifier::simplify_move(const std::vector<Origin>& inputs, size_t results) const {
  if (inputs.size() == results) return inputs;
  const uint32_t source = inputs.front().node;
  if (source >= body_.size() || !body_[source].is(Opcode::kMov)) return {};
  const std::vector<Origin>& parts = flow_.nodes[source].inputs;
  if (parts.size() != results || body_[source].operands.front().values.size() != inputs.size()) return {};
  for (uint32_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != Origin{.node = source, .result = i}) return {};
  }
  return parts;
}

/// Marks the multiplications that may be fused, and sees through what multiplies such a product by 1 or -1.
std::optional<Origin> Simplifier::simplify_arithmetic(uint32_t index) {
  const isa::Mnemonic& mnemonic = *body_[index].mnemonic;
  ValueNode& node = flow_.nodes[index];
  const std::vector<Origin>& inputs = node.inputs;
  if (mnemonic.has(Modifier::kSat)) return std::nullopt;
  if (is_plain_float_copy(mnemonic)) return signed_copy(index, inputs[0], false);
  const std::optional<DivisionScaling> division = DivisionScaling::of(mnemonic);
  if (!division && mnemonic.family() != Family::kFloat) return std::nullopt;
  // The compiler makes arithmetic of the other negations.
  if (mnemonic.is(Opcode::kNeg) && mnemonic.type() != Type::kBf16x2 &&
      (mnemonic.type() == Type::kF32 || !mnemonic.has(Modifier::kFtz)))
    return signed_copy(index, inputs[0], true);
  if (mnemonic.is(Opcode::kAbs) && mnemonic.type() == Type::kF32 && is_square(inputs[0]))
    return signed_copy(index, inputs[0], inputs[0].negated);
  if (mnemonic.is(Opcode::kMin, Opcode::kMax) && inputs.size() == 2 && inputs[0] == inputs[1] &&
      !mnemonic.has(Modifier::kXorsign))
    return signed_copy(index, inputs[0], false);
  if (!division && !mnemonic.is(Opcode::kMul)) return std::nullopt;

  const std::optional<numerics::Format> format = isa::scalar_format_of(mnemonic.type());
  const bool is_open = leaves_rounding_open(mnemonic);
  for (size_t i = 0; i < inputs.size() && format; ++i) {
    const std::optional<uint64_t> constant = inputs[i].constant;
    if (!constant || format->magnitude(*constant) != format->one()) continue;
    const bool is_negative = format->is_negative(*constant);
    if (division && i == 0) {
      // With no scaling, nothing is left to multiply the reciprocal by.
      if (!division->scales()) return std::nullopt;
    } else if (is_open || (mnemonic.has(Modifier::kRn) && !mnemonic.has(Modifier::kFtz) && !is_negative)) {
      return signed_copy(index, inputs[1 - i], is_negative);
    }
  }
  node.is_product = may_fuse(mnemonic, *flow_.gpu);
  return std::nullopt;
}

bool Simplifier::is_square(const Origin& origin) const {
  if (origin.node >= body_.size() || !body_[origin.node].is(Opcode::kMul)) return false;
  const std::vector<Origin>& factors = flow_.nodes[origin.node].inputs;
  return factors[0] == factors[1] && factors[0].node != Origin::kOutside;
}

std::optional<Origin> Simplifier::signed_copy(uint32_t index, Origin origin, bool negate) const {
  const isa::Mnemonic& mnemonic = *body_[index].mnemonic;
  if (origin.node >= body_.size() || !flow_.nodes[origin.node].is_product ||
      body_[origin.node].mnemonic->type() != mnemonic.type())
    return std::nullopt;
  origin.negated ^= negate;
  if (mnemonic.has(Modifier::kFtz) && !origin.flushed_by) origin.flushed_by = index;
  return origin;
}

}  // namespace ptxrun::compiler
