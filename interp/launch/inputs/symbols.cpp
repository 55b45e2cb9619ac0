#include "interp/launch/inputs/symbols.h"

#include <array>

#include "grammar/lexer.h"
#include "grammar/outline.h"
#include "interp/isa/type.h"
#include "support/text.h"

namespace ptxrun {
namespace {

using syntax::Token;

bool is_linkage(std::string_view word) { return is_one_of(word, {".visible", ".weak", ".common", ".extern"}); }

/// `text` lies between functions.
void add_variables(std::string_view text, std::vector<PtxSymbol>& symbols) {
  syntax::Lexer lexer(text);
  std::string_view previous;
  for (std::string_view word = lexer.next(); !word.empty(); previous = std::exchange(word, lexer.next())) {
    if (word != ".global" && word != ".const") continue;
    PtxSymbol variable{.kind = SymbolKind::kVariable,
                       .name = {},
                       .text = {},
                       .is_defined = previous != ".extern",
                       .is_external = is_linkage(previous)};
    Token token = lexer.next_token();
    for (; token.kind != Token::Kind::kEnd && token.text != ";"; token = lexer.next_token()) {
      if (variable.name.empty() && token.kind == Token::Kind::kName) variable.name = token.text;
    }
    variable.text = {(variable.is_external ? previous : word).begin(), token.text.end()};
    symbols.push_back(variable);
  }
}

/// Reads on from an opening parenthesis.
std::vector<DeclaredParameter> read_parameters(syntax::Lexer& lexer) {
  std::vector<DeclaredParameter> parameters;
  DeclaredParameter next;
  std::string_view previous;
  for (Token token = lexer.next_token(); token.kind != Token::Kind::kEnd; token = lexer.next_token()) {
    const std::string_view word = token.text;
    if (word == "," || word == ")") {
      if (!next.name.empty()) parameters.push_back(std::exchange(next, {}));
      if (word == ")") break;
    } else if (token.kind == Token::Kind::kName) {
      next.name = word;
    } else if (previous == "[") {
      next.count = parse_number<uint64_t>(word).value_or(0);
    } else if (is_one_of(word, {".v2", ".v4"})) {
      next.count = word == ".v2" ? 2 : 4;
    } else if (token.kind == Token::Kind::kDotWord && (isa::type_named(word.substr(1)) || word.ends_with("ref"))) {
      next.type = word.substr(1);
    }
    previous = word;
  }
  return parameters;
}

}  // namespace

std::string_view name_of(SymbolKind kind) {
  return std::array{"kernel", "function", "variable"}.at(static_cast<size_t>(kind));
}

std::vector<PtxSymbol> symbols_in(std::string_view text) {
  std::vector<PtxSymbol> symbols;
  const auto* rest = text.begin();
  for (const syntax::Outline::Function& function : syntax::Outline(text).functions) {
    add_variables({rest, function.text.begin()}, symbols);
    rest = function.text.end();
    symbols.push_back({function.is_kernel ? SymbolKind::kKernel : SymbolKind::kFunction, function.name, function.text,
                       function.text.ends_with('}'), is_linkage(syntax::Lexer(function.text).next())});
  }
  add_variables({rest, text.end()}, symbols);
  return symbols;
}

std::vector<std::string_view> names_defined(std::span<const PtxSymbol> symbols, SymbolKind kind) {
  std::vector<std::string_view> names;
  for (const PtxSymbol& symbol : symbols) {
    if (symbol.is_defined && symbol.kind == kind) names.push_back(symbol.name);
  }
  return names;
}

DeclaredSignature signature_of(const PtxSymbol& function) {
  DeclaredSignature signature;
  syntax::Lexer lexer(function.text);
  bool is_after_name = false;
  for (std::string_view word = lexer.next(); !word.empty() && word != "{"; word = lexer.next()) {
    is_after_name |= word.data() == function.name.data();
    if (word == "(") (is_after_name ? signature.inputs : signature.results) = read_parameters(lexer);
  }
  return signature;
}

isa::Architecture architecture_of(const PtxFile& file) {
  return isa::parse_architecture(target_in(file.clean_text())).value_or(isa::Architecture());
}

std::string_view target_in(std::string_view text) {
  syntax::Lexer lexer(text);
  bool is_in_target = false;
  for (std::string_view word = lexer.next(); !word.empty(); word = lexer.next()) {
    if (is_in_target && (word.starts_with("sm_") || word.starts_with("compute_"))) return word;
    is_in_target |= word == ".target";
  }
  return "";
}

}  // namespace ptxrun
