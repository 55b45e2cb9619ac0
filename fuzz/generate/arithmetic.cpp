// Instructions that are functions of one thread's operands.
#include <algorithm>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"

namespace ptxrun::fuzz {
namespace {

bool uses_carry(const Mnemonic& mnemonic) { return mnemonic.has(Effect::kCarryIn, Effect::kCarryOut); }

bool is_on_integers(const Mnemonic& mnemonic) {
  return std::ranges::all_of(mnemonic.types(), [](Type type) { return isa::is_integer(type) || isa::is_bits(type); });
}

/// ptxas takes a few forms that the manual lacks. They have no right answer.
bool is_in_the_manual(const Mnemonic& mnemonic) {
  if (mnemonic.has(Effect::kCarryIn)) return !mnemonic.has(Modifier::kSat, Modifier::kU16, Modifier::kS16);
  if (mnemonic.is(Opcode::kFma) && mnemonic.has(Modifier::kBf16, Modifier::kBf16x2)) return mnemonic.has(Modifier::kRn);
  return !(mnemonic.is(Opcode::kRcp) && mnemonic.has(Modifier::kF64) && mnemonic.has(Modifier::kFtz));
}

/// Without a rounding modifier, the compiler may fuse and reorder these as it likes.
bool may_be_contracted(const Mnemonic& mnemonic) {
  using enum Modifier;
  return mnemonic.is(Opcode::kAdd, Opcode::kSub, Opcode::kMul, Opcode::kMad) && !mnemonic.has(kRn, kRz, kRm, kRp);
}

/// It is not zero, nor -1, by which the most negative number has no quotient.
std::string divisor(Builder& b, Type type) {
  const uint64_t all_ones = low_bits(isa::bits_of(type));
  if (b.random.percent(50)) {
    const uint64_t constant = b.program.numbers.constant(type) & all_ones;
    return literal(type, std::clamp<uint64_t>(constant, 1, isa::is_signed(type) ? all_ones - 1 : all_ones));
  }
  std::string nonzero =
      b.compute(typed("or", bits_type(type)), type, {b.source_register(type), b.random.pick({"1", "2", "64"})});
  return isa::is_signed(type) ? b.compute(typed("and", bits_type(type)), type, {nonzero, "~4"}) : nonzero;
}

/// Prefers an instruction that can read the last result.
Mnemonic next_of(Builder& b, const Forms& forms) {
  for (int attempt = 0;; ++attempt) {
    Mnemonic mnemonic = b.program.pick(forms);
    const bool is_known_to_fail = mnemonic.is(Opcode::kAbs, Opcode::kNeg) && mnemonic.has(Modifier::kS16);
    if (is_known_to_fail && !b.mix.provokes_known_bugs && b.random.percent(80)) continue;
    if (attempt >= 2 || b.can_chain(mnemonic.type_of(mnemonic.form().operands[1]))) return mnemonic;
  }
}

/// The padding of a 6-bit element must be zero, as must the random bits that an f16 does not use.
GivenOperands restricted_inputs(Builder& b, const Mnemonic& conversion) {
  const auto masked = [&](Type type, const char* mask) {
    return b.compute(typed("and", type), type, {b.source_register(type), mask});
  };
  // ptxas takes no vector register for the four sources.
  if (conversion.has(Modifier::kRs) && conversion.form().operands.size() == 3)
    return {{"a", b.source_vector(Type::kF32, 4, false)}, {"random", b.source_register(Type::kB32)}};
  if (conversion.has(Modifier::kRs))
    return {{"random",
             conversion.type() == Type::kF16x2 ? masked(Type::kB32, "0x1FFF1FFF") : b.source_register(Type::kB32)}};
  if (conversion.type(1) == Type::kE2m3x2 || conversion.type(1) == Type::kE3m2x2)
    return {{"a", masked(Type::kB16, "0x3F3F")}};
  return {};
}

/// No instruction tests a pair of f32 for NaN, so its halves are made canonical at once. That also keeps a product from
/// a sum, which ptxas 13.0 would fuse despite their rounding modifiers.
void write_on_f32x2(Builder& b, const Mnemonic& mnemonic) {
  const std::string pair = b.temporary(Type::kB64);
  write_instruction(b, mnemonic, {{"d", pair}});
  Operands halves = {b.temporary(Type::kB32), b.temporary(Type::kB32)};
  b.emit("mov.b64", {braced(halves), pair});
  for (std::string& half : halves) half = b.canonicalize(half, Type::kF32);
  b.offer(b.compute("mov.b64", Type::kB64, {braced(halves)}), Type::kB64);
}

void write_from(Builder& b, const Forms& forms) {
  using enum Opcode;
  const Mnemonic mnemonic = next_of(b, forms);
  GivenOperands given;
  if (mnemonic.is(kDiv, kRem) && is_on_integers(mnemonic)) given["b"] = divisor(b, mnemonic.type());
  if (mnemonic.is(kFns))
    given = {{"base", b.masked(31)}, {"offset", b.compute("sub.s32", Type::kS32, {b.masked(31), "16"})}};
  if (mnemonic.family() == Family::kVideo) given["c"] = b.source_register(Type::kB32);
  if (mnemonic.is(kCvt)) given = restricted_inputs(b, mnemonic);
  if (mnemonic.has(Modifier::kF32x2)) return write_on_f32x2(b, mnemonic);
  b.allows_components =
      mnemonic.is(kAdd, kSub, kMul, kMulLo, kMulHi, kMulWide, kAnd, kOr, kXor, kNot, kShl, kShr, kMin, kMax, kSelp);
  write_guardable(b, mnemonic, given);
  b.allows_components = false;
}

/// Writes a `mov` that packs a vector into a register, or unpacks one.
void write_packing(Builder& b) {
  const auto [bits, count] = b.random.pick<std::pair<uint32_t, uint32_t>>(
      {{32, 2}, {32, 2}, {64, 2}, {64, 2}, {64, 4}, {32, 4}, {16, 2}, {128, 2}, {128, 4}});
  if (bits == 128 && !b.program.meets("8.3/70")) return write_packing(b);
  const Type whole = isa::type_with(isa::TypeKind::kBits, bits);
  const Type part = isa::type_with(isa::TypeKind::kBits, bits / count);
  const bool packs = b.random.percent(50);
  const std::string from = packs ? b.source_vector(part, count) : b.source_register(whole);
  b.emit(typed("mov", whole), {packs ? b.result(whole) : b.result_vector(part, count), from});
}

}  // namespace

// Compilers emit these most often, so the driver has the most rewriting rules for them.
void write_common_integer(Builder& b) {
  using enum Opcode;
  const auto is_plain = [](const Mnemonic& each) {
    return is_on_integers(each) && !each.has(Modifier::kCc, Modifier::kSat, Modifier::kRelu);
  };
  static const Forms integers({kAdd, kSub, kMulLo, kMulWide, kMadLo, kMadWide, kNeg, kAbs, kMin, kMax}, is_plain);
  static const Forms bits({kAnd, kOr, kXor, kNot, kShl, kShr}, is_plain);
  write_from(b, b.random.percent(50) ? integers : bits);
}

void write_integer(Builder& b) {
  static const Forms forms(Family::kInteger, std::not_fn(uses_carry));
  write_from(b, forms);
}

void write_bits(Builder& b) {
  static const Forms forms(Family::kBits);
  write_from(b, forms);
}

void write_logic(Builder& b) {
  static const Forms forms(Family::kBits, [](const Mnemonic& mnemonic) {
    return mnemonic.has(Modifier::kPred) || mnemonic.is(Opcode::kLop3);
  });
  write_from(b, forms);
}

void write_integer_comparison(Builder& b) {
  static const Forms selections({Opcode::kSelp});
  static const Forms forms(Family::kCompare, is_on_integers);
  write_from(b, b.can_chain(Type::kPred) && b.random.percent(60) ? selections : forms);
}

void write_integer_conversion(Builder& b) {
  static const Forms plain(Family::kConvert, [](const Mnemonic& mnemonic) {
    return is_on_integers(mnemonic) && !mnemonic.has(Modifier::kSat);
  });
  static const Forms forms(Family::kConvert, is_on_integers);
  write_from(b, b.random.percent(60) ? plain : forms);
}

void write_move(Builder& b) {
  static const Forms forms(Family::kMove);
  b.random.percent(60) ? write_packing(b) : write_from(b, forms);
}

void write_video(Builder& b) {
  static const Forms forms(Family::kVideo);
  write_from(b, forms);
}

// Sums and differences are not mixed, since the manual and the hardware disagree on the flag between them.
void write_carry_chain(Builder& b) {
  static const Forms forms(Family::kInteger,
                           [](const Mnemonic& mnemonic) { return uses_carry(mnemonic) && is_in_the_manual(mnemonic); });
  const bool borrows = b.random.percent(40);
  for (uint32_t link = 0, length = b.random.between(2, 4); link < length;) {
    const Mnemonic mnemonic = b.program.draw(forms);
    if (mnemonic.is(Opcode::kSub, Opcode::kSubc) != borrows || mnemonic.has(Effect::kCarryIn) != (link > 0) ||
        (link + 1 < length && !mnemonic.has(Effect::kCarryOut)))
      continue;
    link++ == 0 ? write_instruction(b, mnemonic) : write_guardable(b, mnemonic);
    b.end_statement();
    // The flag must survive other arithmetic, though the compiler expands some of that into carry chains.
    if (link < length && b.random.percent(15)) write_integer(b);
    b.end_statement();
  }
}

void write_float(Builder& b) {
  static const Forms forms(Family::kFloat, [](const Mnemonic& mnemonic) {
    return !may_be_contracted(mnemonic) && is_in_the_manual(mnemonic);
  });
  write_from(b, forms);
}

void write_float_comparison(Builder& b) {
  static const Forms forms(Family::kCompare, std::not_fn(is_on_integers));
  write_from(b, forms);
}

void write_float_conversion(Builder& b) {
  static const Forms forms(Family::kConvert, std::not_fn(is_on_integers));
  write_from(b, forms);
}

// The compiler may fold or combine these to any result within their bounds, so it must not know where the operands
// come from, and one must not feed another.
void write_approximate(Builder& b) {
  static const Forms forms(Family::kApproximate);
  const Mnemonic mnemonic = b.program.draw(forms);
  const Type type = mnemonic.type();
  GivenOperands given = {{"d", b.temporary(type)}, {"a", b.load_input(type)}};
  if (mnemonic.is(Opcode::kDiv)) given["b"] = b.load_input(type);
  write_instruction(b, mnemonic, given);
  b.offer(b.canonicalize(given["d"], type), bits_type(type));
}

}  // namespace ptxrun::fuzz
