// Gives the lexer's tokens to ANTLR's parser, and holds no more of them than one statement's.
#pragma once

#include <map>
#include <span>
#include <string>

#include "PtxParser.h"
#include "grammar/lexer.h"

namespace ptxrun::syntax {

using generated::PtxParser;

/// An ANTLR token whose text is a view of the source.
struct ParserToken final : antlr4::CommonToken {
  ParserToken(size_t type, std::string_view spelling) : CommonToken(type), text(spelling) {}
  std::string_view text;
};

inline std::string_view text(const antlr4::Token* token) { return static_cast<const ParserToken*>(token)->text; }

/// Lexes some parts of a file in turn, and gives each token its type in Ptx.g4.
class TokenSource final : public antlr4::TokenSource {
 public:
  TokenSource(std::string_view file, std::span<const std::string_view> parts)
      : end_(file.substr(file.size())), parts_(parts) {
    const PtxParser parser(nullptr);
    for (size_t type = 1; type <= parser.getVocabulary().getMaxTokenType(); ++type) {
      const std::string quoted(parser.getVocabulary().getLiteralName(type));
      if (!quoted.empty()) fixed_spellings_.emplace(quoted.substr(1, quoted.size() - 2), type);
    }
  }

  std::unique_ptr<antlr4::Token> nextToken() override {
    Token token = lexer_.next_token();
    for (; token.kind == Token::Kind::kEnd && !parts_.empty(); parts_ = parts_.subspan(1)) {
      lexer_ = Lexer(parts_.front());
      token = lexer_.next_token();
    }
    return std::make_unique<ParserToken>(type_of(token), token.kind == Token::Kind::kEnd ? end_ : token.text);
  }

  // Only ANTLR's own error messages and recovery would ask for these.
  size_t getLine() const override { return 0; }
  size_t getCharPositionInLine() override { return 0; }
  antlr4::CharStream* getInputStream() override { return nullptr; }
  std::string getSourceName() override { return {}; }
  antlr4::TokenFactory<antlr4::CommonToken>* getTokenFactory() override { return nullptr; }

 private:
  size_t type_of(Token token) const {
    if (token.kind == Token::Kind::kEnd) return antlr4::Token::EOF;
    if (const auto found = fixed_spellings_.find(token.text); found != fixed_spellings_.end()) return found->second;
    static_assert(PtxParser::NAME + static_cast<size_t>(Token::Kind::kOther) == PtxParser::OTHER);
    return PtxParser::NAME + static_cast<size_t>(token.kind);
  }

  std::string_view end_;
  std::span<const std::string_view> parts_;
  Lexer lexer_{""};
  /// The vocabulary has `?` only as an escape, because of trigraphs.
  std::map<std::string, size_t, std::less<>> fixed_spellings_ = {{"?", PtxParser::QUESTION}};
};

/// A token buffer that can drop what the parser has read.
class TokenStream final : public antlr4::BufferedTokenStream {
 public:
  using BufferedTokenStream::BufferedTokenStream;

  /// Frees the consumed tokens but the last, which error messages refer to. Indexes start again.
  void forget_consumed() {
    if (_p < 2) return;
    _tokens.erase(_tokens.begin(), _tokens.begin() + static_cast<ptrdiff_t>(_p) - 1);
    _p = 1;
  }
};

}  // namespace ptxrun::syntax
