// Makes the reducer's statements from text, and answers what mutations ask about them.
#pragma once

#include "fuzz/reduce/editable_program.h"

namespace ptxrun::mutate {

using isa::Type;
using reduce::Function;
using reduce::Operand;
using reduce::Statement;
using reduce::Term;

using Code = std::vector<Statement>;

/// Reads one label, or one instruction other than `call`, with no semicolon. Nothing if the target has no such form.
std::optional<Statement> parse_statement(std::string_view text, const isa::Target& target);
/// Changes the mnemonic to one whose operands are as wide. Returns false, and changes nothing, if there is none.
bool respell(Statement& statement, const std::string& spelling, const isa::Target& target);
/// Reads an integer or the bits of a float. Nothing for an expression.
std::optional<uint64_t> parse_literal(std::string_view text);

inline Statement label_statement(std::string name) {
  return {.kind = Statement::Kind::kLabel, .declaration = {.name = std::move(name)}};
}
inline Statement declaration_statement(reduce::Declaration declaration) {
  return {.kind = Statement::Kind::kDeclaration, .declaration = std::move(declaration)};
}
inline void append(Code& to, Code from) { std::ranges::move(from, std::back_inserter(to)); }

/// One bit stands for a predicate.
inline Type type_of_width(uint32_t bits) {
  return bits == 1 ? Type::kPred : isa::type_with(isa::TypeKind::kBits, bits);
}
/// As in "b32" or "pred".
inline std::string_view name_of_width(uint32_t bits) { return isa::name_of(type_of_width(bits)); }

/// Whether it is a name with no sign, offset or selector.
inline bool is_bare(const Term& term) { return !term.is_constant() && term == Term{term.name}; }

/// Whether it only computes its results from its operands, to bits that the manual gives, apart from those of NaNs.
bool is_exact_arithmetic(const Statement& statement);
/// Whether it is a weak load or store of data.
bool is_weak_access(const Statement& statement);
bool uses_carry(const Statement& statement);

/// Calls `visit(term)` for each result.
template <class Visit>
void for_each_result(const Statement& statement, const Visit& visit) {
  for (const Operand& operand : statement.operands) {
    if (!operand.is_destination()) continue;
    for (const auto* terms : {&operand.terms, &operand.extra}) {
      for (const Term& term : *terms) {
        if (term.name != "_") visit(term);
      }
    }
  }
}

}  // namespace ptxrun::mutate
