#include "fuzz/mutate/assembler.h"

#include <fmt/ranges.h>

#include "support/text.h"

namespace ptxrun::mutate {

uint32_t Assembler::bits_of(std::string_view name) const {
  const reduce::Register* reg = function_.register_named(name);
  return reg != nullptr && reg->components == 1 ? isa::bits_of(reg->type) : 0;
}

void Assembler::write_text(std::string_view text) {
  for (const std::string_view line : split(text, ';')) {
    std::optional<Statement> statement = parse_statement(line, target_);
    is_valid &= statement.has_value();
    if (!statement) continue;
    declare_results(*statement);
    code.push_back(std::move(*statement));
  }
}

std::string Assembler::compute(std::string_view mnemonic, std::initializer_list<std::string_view> sources) {
  std::string result = new_name();
  write("{} {}, {}", mnemonic, result, fmt::join(sources, ", "));
  return result;
}

std::string Assembler::resize(std::string_view name, uint32_t bits, char sign) {
  if (bits_of(name) == bits) return compute(untyped("mov", bits), {name});
  return compute(fmt::format("cvt.{0}{1}.{0}{2}", sign, bits, bits_of(name)), {name});
}

void Assembler::declare_results(const Statement& statement) {
  for (const Operand& operand : statement.operands) {
    if (!operand.is_destination()) continue;
    const uint32_t count =
        operand.shape == Operand::Shape::kVector ? 1 : statement.mnemonic->count_of(*operand.form).value_or(1);
    const reduce::Register reg{reduce::untyped(operand.type), std::max(count, 1U)};
    for (const Term& term : operand.terms) {
      if (term.name != "_") function_.registers.try_emplace(term.name, reg);
    }
    for (const Term& term : operand.extra) function_.registers.try_emplace(term.name, reduce::Register{Type::kPred});
  }
}

Code Assembler::copy_of(const Code& original, bool has_own_results, reduce::Renaming& renaming) {
  for (const Statement& statement : original) {
    if (!statement.declaration.name.empty()) renaming[statement.declaration.name] = new_name("L");
    for_each_result(statement, [&](const Term& term) {
      if (has_own_results && !renaming.contains(term.name))
        function_.registers[renaming[term.name] = new_name()] = reduce::Register(function_.registers.at(term.name));
    });
  }
  Code copy = original;
  for (Statement& statement : copy) rename_in(statement, renaming);
  return copy;
}

void rename_in(Statement& statement, const reduce::Renaming& renaming) {
  const auto rename = [&](std::string& name) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  };
  reduce::for_each_name(statement, rename);
  rename(statement.declaration.name);
}

}  // namespace ptxrun::mutate
