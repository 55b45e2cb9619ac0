#pragma once

#include <string_view>

#include "PtxParser.h"
#include "grammar/syntax.h"

namespace ptxrun::syntax {

/// Nesting of parentheses, subscripts and operators in one statement; deeper would overflow the host's stack.
constexpr size_t kMaxExpressionDepth = 256;

/// Turns the parse tree of one rule into syntax. Throws SourceError.
class TreeBuilder {
 public:
  using Parser = generated::PtxParser;

  explicit TreeBuilder(std::string_view source) : source_(source) {}

  std::string_view text(const antlr4::Token* token) const;
  /// Empty for a part that is absent.
  std::string_view text(antlr4::tree::TerminalNode* node) const;
  std::string_view text(const antlr4::ParserRuleContext* context) const;
  std::vector<std::string_view> texts(const std::vector<antlr4::tree::TerminalNode*>& nodes) const;

  Statement statement(Parser::StatementContext* context) const;
  Function function_head(Parser::FunctionHeadContext* context) const;
  Variable variable_head(Parser::VariableHeadContext* context) const;
  Variable declarator(Variable head, Parser::DeclaratorContext* context) const;
  InitialItem initial_value(Parser::InitialValueContext* context) const;
  SourceFile source_file(Parser::SourceFileContext* context) const;
  void add_section_line(Parser::SectionLineContext* context, Section& section) const;

 private:
  uint64_t integer(antlr4::tree::TerminalNode* node) const;
  std::string_view identifier(antlr4::tree::TerminalNode* node) const;
  Constant constant(Parser::ExpressionContext* context, size_t depth = 0) const;
  Constant integer_constant(Parser::ExpressionContext* context) const;

  Instruction instruction(Parser::InstructionContext* context) const;
  Call call(Parser::CallContext* context) const;
  Statement label(Parser::LabelContext* context) const;
  std::optional<Scalar> guard(Parser::GuardContext* context) const;
  std::vector<std::string_view> words(std::string_view head, const std::vector<Parser::ModifierContext*>& rest) const;
  Operand operand(Parser::OperandContext* context) const;
  Scalar scalar(Parser::ScalarContext* context) const;
  std::vector<Scalar> scalars(const std::vector<Parser::ScalarContext*>& contexts) const;

  Signature signature(Parser::ParametersContext* results, Parser::ParametersContext* inputs,
                      const std::vector<Parser::FunctionDirectiveContext*>& directives) const;
  std::vector<Variable> parameters(Parser::ParametersContext* context) const;
  template <class Context>
  Variable storage(Context* context) const;
  std::vector<uint64_t> dimensions(const std::vector<Parser::DimensionContext*>& contexts) const;

  std::string_view source_;
};

}  // namespace ptxrun::syntax
