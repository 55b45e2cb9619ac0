// The lexical rules of PTX ISA section 4, and what becomes of text that breaks them.
#include "grammar/lexer.h"

#include <gmock/gmock.h>

namespace ptxrun::syntax {
namespace {

using ::testing::ElementsAre;

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  Lexer lexer(text);
  for (Token token = lexer.next_token(); token.kind != Token::Kind::kEnd; token = lexer.next_token())
    tokens.push_back(token.text);
  return tokens;
}

TEST(Lexer, GivesEachTokenItsKind) {
  using enum Token::Kind;
  const std::vector<Token> expected = {{kName, "ld.shared::cta.v2.u32"},
                                       {kName, "ld.const[2].b32"},
                                       {kName, "%tid.x"},
                                       {kName, "$L__BB0_1"},
                                       {kDotWord, ".L2::128B"},
                                       {kInteger, "0xFFU"},
                                       {kInteger, "0b10"},
                                       {kInteger, "017"},
                                       {kFloat, "1."},
                                       {kFloat, ".5e-3"},
                                       {kFloat, "09e1"},
                                       {kHexFloat, "0f3F800000"},
                                       {kHexFloat, "0D3FF0000000000000"},
                                       {kString, R"("a\"b")"},
                                       {kOther, "_"},
                                       {kOther, "%"},
                                       {kOther, "<<"},
                                       {kOther, "\"open"},
                                       {kOther, "/*/ open"}};
  for (const auto& [kind, text] : expected) {
    const Token token = Lexer(text).next_token();
    EXPECT_EQ(token.text, text);
    EXPECT_EQ(token.kind, kind) << text;
  }
}

TEST(Lexer, TakesTheLongestToken) {
  EXPECT_THAT(tokens_of("089 0b12 0x 1e+ 0f3F80"),
              ElementsAre("0", "89", "0b1", "2", "0", "x", "1", "e", "+", "0", "f3F80"));
  EXPECT_THAT(tokens_of("a.b::;c.[<<=.ptr.global"),
              ElementsAre("a.b", ":", ":", ";", "c", ".", "[", "<<", "=", ".ptr", ".global"));
}

TEST(Lexer, SkipsCommentsAndLineMarkersButNoOtherDirectivesOfThePreprocessor) {
  EXPECT_THAT(tokens_of("a // b\r\n/* \xE9 **/ # 1 \"k.cu\"\n#line 2\n@@DWARF .byte 1\n#if"),
              ElementsAre("a", "#", "if"));
  EXPECT_THAT(tokens_of("\"open\nb"), ElementsAre("\"open", "b"));
}

TEST(Lexer, GivesNamesWithoutTheirSuffixes) {
  Lexer lexer(".reg v.x");
  EXPECT_EQ(lexer.next(), ".reg");
  EXPECT_EQ(lexer.next(), "v");
  EXPECT_EQ(lexer.next(), "");
}

}  // namespace
}  // namespace ptxrun::syntax
