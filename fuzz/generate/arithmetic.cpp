// Instructions that are functions of one thread's operands.
#include <algorithm>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

using isa::Mnemonic;
using isa::Type;

bool reads_carry(const Mnemonic& mnemonic) { return is_one_of(mnemonic.first_word(), {"addc", "subc", "madc"}); }
bool uses_carry(const Mnemonic& mnemonic) { return reads_carry(mnemonic) || mnemonic.has(Modifier::kCc); }
bool subtracts(const Mnemonic& mnemonic) { return mnemonic.first_word().starts_with("sub"); }

bool is_on_integers(const Mnemonic& mnemonic) {
  return std::ranges::all_of(mnemonic.types(), [](Type type) { return isa::is_integer(type) || isa::is_bits(type); });
}

/// ptxas takes a few forms that the manual lacks. They have no right answer.
bool is_in_the_manual(const Mnemonic& mnemonic) {
  if (reads_carry(mnemonic)) return !mnemonic.has(Modifier::kSat, Modifier::kU16, Modifier::kS16);
  if (mnemonic.is(Opcode::kFma) && mnemonic.has(Modifier::kBf16, Modifier::kBf16x2)) return mnemonic.has(Modifier::kRn);
  return !(mnemonic.is(Opcode::kRcp) && mnemonic.has(Modifier::kF64) && mnemonic.has(Modifier::kFtz));
}

/// Without a rounding modifier, the compiler may fuse and reorder these as it likes.
bool may_be_contracted(const Mnemonic& mnemonic) {
  using enum Modifier;
  return is_one_of(mnemonic.first_word(), {"add", "sub", "mul"}) && !mnemonic.has(kRn, kRz, kRm, kRp);
}

std::string divisor(Builder& b, Type type) {
  if (b.random.percent(50)) return literal(type, std::max<uint64_t>(b.draft.numbers.constant(type), 1));
  return b.compute(typed("or", bits_type(type)), type, {b.source_register(type), b.random.pick({"1", "2", "64"})});
}

/// Prefers an instruction that can read the last result.
Mnemonic next_of(Builder& b, const Forms& forms) {
  for (int attempt = 0;; ++attempt) {
    Mnemonic mnemonic = b.draft.pick(forms);
    const bool is_known_to_fail = mnemonic.is(Opcode::kAbs, Opcode::kNeg) && mnemonic.has(Modifier::kS16);
    if (is_known_to_fail && !b.mix.provokes_known_bugs && b.random.percent(80)) continue;
    if (attempt >= 2 || b.follows_on(mnemonic.type_of(mnemonic.form().operands[1]))) return mnemonic;
  }
}

void write_from(Builder& b, const Forms& forms) {
  const Mnemonic mnemonic = next_of(b, forms);
  GivenOperands given;
  if (mnemonic.is(Opcode::kDiv, Opcode::kRem) && is_on_integers(mnemonic)) given["b"] = divisor(b, mnemonic.type());
  if (mnemonic.is(Opcode::kFns))
    given = {{"base", b.masked(31)}, {"offset", b.compute("sub.s32", Type::kS32, {b.masked(31), "16"})}};
  if (mnemonic.family() == Family::kVideo) given["c"] = b.source_register(Type::kB32);
  b.allows_components = is_one_of(mnemonic.first_word(),
                                  {"add", "sub", "mul", "and", "or", "xor", "not", "shl", "shr", "min", "max", "selp"});
  write_guardable(b, mnemonic, given);
  b.allows_components = false;
}

/// mov between a register and its parts.
void write_packing(Builder& b) {
  const auto [whole, count] = b.random.pick<std::pair<Type, uint32_t>>({{Type::kB32, 2},
                                                                        {Type::kB32, 2},
                                                                        {Type::kB64, 2},
                                                                        {Type::kB64, 2},
                                                                        {Type::kB64, 4},
                                                                        {Type::kB32, 4},
                                                                        {Type::kB16, 2},
                                                                        {Type::kB128, 2},
                                                                        {Type::kB128, 4}});
  const Type part = isa::type_with(isa::TypeKind::kBits, isa::bits_of(whole) / count);
  const bool packs = b.random.percent(50);
  const std::string from = packs ? b.source_vector(part, count) : b.source_register(whole);
  b.emit(typed("mov", whole), {packs ? b.result(whole) : b.result_vector(part, count), from});
}

}  // namespace

// What compilers emit most, and so what has the most rewriting rules.
void write_common_integer(Builder& b) {
  using enum Opcode;
  static const Forms integers("integer", [](const Mnemonic& mnemonic) {
    return is_one_of(mnemonic.first_word(), {"add", "sub", "mul", "mad", "neg", "abs", "min", "max"}) &&
           is_on_integers(mnemonic) && !mnemonic.has(Modifier::kCc, Modifier::kSat, Modifier::kRelu, Modifier::kHi);
  });
  static const Forms bits("bits", [](const Mnemonic& mnemonic) {
    return mnemonic.is(kAnd, kOr, kXor, kNot, kShl, kShr) && !mnemonic.has(Modifier::kPred);
  });
  write_from(b, b.random.percent(50) ? integers : bits);
}

void write_integer(Builder& b) {
  static const Forms forms("integer", std::not_fn(uses_carry));
  write_from(b, forms);
}

void write_bits(Builder& b) {
  static const Forms forms("bits");
  write_from(b, forms);
}

void write_logic(Builder& b) {
  static const Forms forms(
      "bits", [](const Mnemonic& mnemonic) { return mnemonic.has(Modifier::kPred) || mnemonic.is(Opcode::kLop3); });
  write_from(b, forms);
}

void write_integer_comparison(Builder& b) {
  static const Forms selections("compare", named({"selp"}));
  static const Forms forms("compare", is_on_integers);
  write_from(b, b.follows_on(Type::kPred) && b.random.percent(60) ? selections : forms);
}

void write_integer_conversion(Builder& b) {
  static const Forms plain(
      "convert", [](const Mnemonic& mnemonic) { return is_on_integers(mnemonic) && !mnemonic.has(Modifier::kSat); });
  static const Forms forms("convert", is_on_integers);
  write_from(b, b.random.percent(60) ? plain : forms);
}

void write_move(Builder& b) {
  static const Forms forms("move");
  b.random.percent(60) ? write_packing(b) : write_from(b, forms);
}

void write_video(Builder& b) {
  static const Forms forms("video");
  write_from(b, forms);
}

// Sums and differences are not mixed, since the manual and the hardware disagree on the flag between them.
void write_carry_chain(Builder& b) {
  static const Forms forms("integer",
                           [](const Mnemonic& mnemonic) { return uses_carry(mnemonic) && is_in_the_manual(mnemonic); });
  const bool borrows = b.random.percent(40);
  for (uint32_t link = 0, length = b.random.between(2, 4); link < length;) {
    const Mnemonic mnemonic = forms.pick(b.random);
    if (subtracts(mnemonic) != borrows || reads_carry(mnemonic) != (link > 0) ||
        (link + 1 < length && !mnemonic.has(Modifier::kCc)))
      continue;
    link++ == 0 ? write_instruction(b, mnemonic) : write_guardable(b, mnemonic);
    b.end_statement();
  }
}

void write_float(Builder& b) {
  static const Forms forms(
      "float", [](const Mnemonic& mnemonic) { return !may_be_contracted(mnemonic) && is_in_the_manual(mnemonic); });
  write_from(b, forms);
}

void write_float_comparison(Builder& b) {
  static const Forms forms("compare", std::not_fn(is_on_integers));
  write_from(b, forms);
}

void write_float_conversion(Builder& b) {
  static const Forms forms("convert", std::not_fn(is_on_integers));
  write_from(b, forms);
}

// The compiler may fold or combine these to any result within their bounds, so it is shown neither end.
void write_approximate(Builder& b) {
  static const Forms forms("approximate");
  const Mnemonic mnemonic = forms.pick(b.random);
  const Type type = mnemonic.type();
  GivenOperands given = {{"d", b.temporary(type)}, {"a", b.load_input(type)}};
  if (mnemonic.is(Opcode::kDiv)) given["b"] = b.load_input(type);
  write_instruction(b, mnemonic, given);
  b.offer(b.exact(given["d"], type), bits_type(type));
}

}  // namespace ptxrun::fuzz
