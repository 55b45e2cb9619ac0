#include "fuzz/mutate/perturbation.h"

#include <fmt/ranges.h>

#include "support/text.h"

namespace ptxrun::mutate {
namespace {

constexpr auto kRelatedWords = std::to_array<std::string_view>(
    {"u8 s8",      "u16 s16", "u32 s32",  "u64 s64",     "u16x2 s16x2",    "lt le gt ge", "lt le",
     "gt ge",      "eq ne",   "lt ltu",   "gt gtu",      "le leu",         "ge geu",      "ne neu",
     "and or xor", "add sub", "min max",  "lo hi",       "clamp wrap",     "l r",         "shl shr",
     "abs neg",    "div rem", "popc clz", "rn rz rm rp", "rni rzi rmi rpi"});

bool change_word(Writer& w, Statement& instruction) {
  // The manual leaves open how sums and differences share the carry, and has only .rn for fma on bf16.
  if (uses_carry(instruction) || instruction.has(Modifier::kBf16, Modifier::kBf16x2)) return false;
  std::vector<std::string_view> words = split(instruction.spelling, '.');
  std::vector<std::pair<size_t, std::string_view>> changes;
  for (const std::string_view group : kRelatedWords) {
    const std::vector<std::string_view> related = split(group, ' ');
    for (size_t i = 0; i < words.size(); ++i) {
      if (std::ranges::count(related, words[i]) != 0) changes.emplace_back(i, w.random.pick(related));
    }
  }
  if (changes.empty()) return false;
  const auto [index, word] = w.random.pick(changes);
  return std::exchange(words[index], word) != word &&
         respell(instruction, fmt::to_string(fmt::join(words, ".")), w.target());
}

std::string other_constant(Writer& w, const Statement& instruction, const Operand& operand) {
  const uint32_t width = isa::bits_of(instruction.operands[0].type);
  if (operand.form->has(isa::OperandForm::kConstant)) return std::to_string(w.random.below(256));
  if (operand.form->range) return std::to_string(w.random.between(1, width - 1));
  const std::optional<uint64_t> old = parse_literal(operand.terms[0].constant);
  const uint64_t near = old.value_or(0) + w.random.pick<uint64_t>({1, UINT64_MAX});
  if (operand.form->name == "count") return std::to_string((w.random.percent(50) ? near : w.random.bits()) % width);
  const uint32_t bits = isa::bits_of(operand.type);
  const uint64_t any = w.draft.numbers.constant(operand.type);
  return fuzz::literal(operand.type,
                       (old ? w.random.pick({near, near, any, any, *old << 1, ~*old}) : any) & low_bits(bits));
}

bool change_source(Writer& w, Statement& instruction) {
  const auto is_free = [&](const Operand& operand) {
    const Term& term = operand.terms[0];
    return operand.is_source() && operand.shape == Operand::Shape::kScalar && isa::bits_of(operand.type) != 8 &&
           !operand.form->has(isa::OperandForm::kRestricted) &&
           (term.is_constant() || (is_bare(term) && w.bits_of(term.name) == isa::bits_of(operand.type)));
  };
  const auto draw = [&] { return &instruction.operands[1 + w.random.below(instruction.operands.size() - 1)]; };
  Operand& operand = *draw();
  Operand& other = *draw();
  if (!is_free(operand) || isa::bits_of(operand.type) > 64) return false;
  const auto is_ordinary = [](const Operand& each) {
    return !each.form->has(isa::OperandForm::kConstant) && !each.form->range && each.form->name != "count";
  };
  const bool has_literals = (isa::is_fundamental(operand.type) && operand.type != Type::kPred &&
                             operand.type != Type::kF16 && operand.type != Type::kF16x2) &&
                            instruction.mnemonic->family() != Family::kVideo && !instruction.is(Opcode::kMov);
  if (!is_ordinary(operand) || (operand.terms[0].is_constant() ? w.random.percent(80) : w.random.percent(20))) {
    if (!has_literals) return false;
    operand.terms[0] = {.constant = other_constant(w, instruction, operand)};
  } else if (&other != &operand && is_free(other) && is_ordinary(other) && other.type == operand.type &&
             w.random.percent(60)) {
    std::swap(operand.terms, other.terms);
  } else {
    operand.terms[0] = {w.live(isa::bits_of(operand.type))};
  }
  return true;
}

}  // namespace

bool perturb(Writer& writer, Statement& instruction) {
  if (!is_exact_arithmetic(instruction)) return false;
  return (writer.random.percent(50) && change_word(writer, instruction)) || change_source(writer, instruction);
}

}  // namespace ptxrun::mutate
