#include "grammar/tree_builder.h"

#include <fmt/format.h>

#include <bit>
#include <set>

#include "grammar/constant.h"
#include "grammar/diagnostics.h"
#include "support/text.h"

namespace ptxrun::syntax {
namespace {

Scalar named(std::string_view dotted_name) {
  Scalar scalar;
  const size_t dot = dotted_name.find('.');
  scalar.text = dotted_name;
  scalar.name = dotted_name.substr(0, dot);
  if (dot != std::string_view::npos) scalar.suffix = dotted_name.substr(dot + 1);
  return scalar;
}

using syntax::text;
std::string_view text(const antlr4::ParserRuleContext* context) {
  return context != nullptr ? std::string_view(text(context->start).begin(), text(context->stop).end())
                            : std::string_view();
}

/// What `build` makes of each of the nodes.
template <class Node, class Built>
std::vector<Built> build_all(const std::vector<Node*>& nodes, Built (*build)(Node*)) {
  std::vector<Built> all;
  all.reserve(nodes.size());
  for (Node* node : nodes) all.push_back(build(node));
  return all;
}

uint64_t integer(antlr4::tree::TerminalNode* node) { return integer_literal(text(node)).bits; }

std::string_view identifier(antlr4::tree::TerminalNode* node) {
  const std::string_view name = text(node);
  if (name.find('.') != std::string_view::npos) throw SourceError{name, "a name cannot contain a dot"};
  if (is_one_of(name, {"function_name", "inlined_at"}))
    throw SourceError{name, "this is a keyword of .loc, not a name"};
  return name;
}

Constant constant(PtxParser::ExpressionContext* context, size_t depth = 0) {
  if (context->literal != nullptr) {
    switch (context->literal->getType()) {
      case PtxParser::INTEGER: return integer_literal(text(context->literal));
      case PtxParser::WARP_SZ: return {Constant::Kind::kSigned, 32};
      default: return float_literal(text(context->literal));
    }
  }
  if (depth > kMaxExpressionDepth) throw SourceError{text(context), "this expression is nested too deeply"};
  const auto part = [&](size_t index) { return constant(context->expression(index), depth + 1); };
  if (context->unary != nullptr) return apply(text(context->unary), part(0));
  if (context->cast != nullptr) return apply(text(context->cast), part(0));
  if (context->binary != nullptr) return apply(text(context->binary), part(0), part(1));
  if (context->choice != nullptr) return choose(text(context->choice), part(0), part(1), part(2));
  return part(0);
}

Constant integer_constant(PtxParser::ExpressionContext* context) {
  const Constant value = constant(context);
  if (!value.is_integer()) throw SourceError{text(context), "expected an integer"};
  return value;
}

Scalar scalar(PtxParser::ScalarContext* context) {
  auto* name = context->name();
  Scalar built = name != nullptr ? named(text(name)) : Scalar();
  built.text = text(context);
  if (context->sign != nullptr) built.sign = text(context->sign).front();
  if (context->index != nullptr) {
    const Scalar index = scalar(context->index);
    if (index.subscripted || index.sign != 0 || !index.suffix.empty() ||
        (index.constant && !index.constant->is_integer())) {
      throw SourceError{index.text, "a subscript is an integer, a register, or a register plus an integer"};
    }
    built.subscripted = true;
    built.index = index.name;
    built.constant = index.constant;
  } else if (auto* expression = context->expression()) {
    built.constant = name != nullptr ? integer_constant(expression) : constant(expression);
  }
  return built;
}

std::vector<Operand> parts_of(PtxParser::AddressContext* address) {
  std::vector<Operand> parts;
  for (auto* child : address->children) {
    if (auto* single = dynamic_cast<PtxParser::ScalarContext*>(child)) {
      parts.push_back({Operand::Kind::kScalar, text(single), {scalar(single)}, {}, {}, {}});
    } else if (auto* vector = dynamic_cast<PtxParser::VectorContext*>(child)) {
      parts.push_back({Operand::Kind::kVector, text(vector), build_all(vector->scalar(), scalar), {}, {}, {}});
    }
  }
  return parts;
}

Operand operand(PtxParser::OperandContext* context) {
  Operand built;
  built.text = text(context);
  if (auto* single = context->scalar()) {
    built.elements.push_back(scalar(single));
  } else if (auto* vector = context->vector()) {
    built.kind = Operand::Kind::kVector;
    built.elements = build_all(vector->scalar(), scalar);
  } else {
    auto* address = context->address();
    built.kind = Operand::Kind::kAddress;
    built.elements = build_all(address->scalar(), scalar);
    built.suffix = text(address->DOT_WORD());
    if (auto* coordinates = address->vector(0)) built.extra = build_all(coordinates->scalar(), scalar);
    if (built.elements.size() > 1 || !built.extra.empty()) built.parts = parts_of(address);
  }
  if (context->second != nullptr) built.extra.push_back(named(text(context->second)));
  return built;
}

std::optional<Scalar> guard(PtxParser::GuardContext* context) {
  if (context == nullptr) return std::nullopt;
  Scalar predicate = named(text(context->NAME()));
  if (context->negation != nullptr) predicate.sign = '!';
  return predicate;
}

std::vector<std::string_view> words(std::string_view head, const std::vector<PtxParser::ModifierContext*>& rest) {
  std::vector<std::string_view> all;
  for (size_t start = 0; start < head.size();) {
    const std::string_view word = head.substr(start, head.find('.', start) - start);
    all.push_back(word.substr(0, word.find('[')));  // Constant banks all lie in one space.
    start += word.size() + 1;
  }
  for (auto* modifier : rest) all.push_back(text(modifier).substr(1));
  return all;
}

Instruction instruction(PtxParser::InstructionContext* context) {
  const auto modifiers = context->modifier();
  const std::string_view head = text(context->NAME());
  const std::string_view last = modifiers.empty() ? head : text(modifiers.back());
  return {text(context),
          guard(context->guard()),
          {head.begin(), last.end()},
          words(head, modifiers),
          build_all(context->operand(), operand)};
}

Call call(PtxParser::CallContext* context) {
  const auto list = [&](PtxParser::ArgumentsContext* arguments) {
    return arguments != nullptr ? build_all(arguments->scalar(), scalar) : std::vector<Scalar>();
  };
  return {text(context),
          guard(context->guard()),
          words(text(context->CALL()), context->modifier()),
          list(context->results),
          text(context->callee),
          list(context->inputs),
          context->targets != nullptr ? text(context->targets) : std::string_view()};
}

uint64_t dimension(PtxParser::DimensionContext* context) {
  return context->INTEGER() != nullptr ? integer(context->INTEGER()) : 0;
}

template <class Context>
Variable storage(Context* context) {
  const auto type_words = context->DOT_WORD();
  Variable built;
  built.space = text(context->space()->start);
  built.type = text(type_words.back());
  if (type_words.size() > 1) built.vector = text(type_words.front());
  for (auto* alignment : context->alignment()) built.alignment = integer(alignment->INTEGER());
  return built;
}

std::vector<Variable> parameters(PtxParser::ParametersContext* context) {
  std::vector<Variable> all;
  if (context == nullptr) return all;
  for (auto* parameter : context->parameter()) {
    Variable& built = all.emplace_back(storage(parameter));
    built.name = identifier(parameter->NAME() != nullptr ? parameter->NAME() : parameter->SINK());
    built.pointee = text(parameter->pointee());
    if (auto* pointee = parameter->pointee()) {
      const std::string_view space = pointee->space() != nullptr ? text(pointee->space()) : text(pointee->DOT_WORD());
      if (!is_one_of(space, {"", ".global", ".const", ".shared", ".local", ".texref", ".surfref", ".samplerref"}))
        throw SourceError{space, fmt::format("a .ptr cannot point to {}", space)};
      if (pointee->alignment() != nullptr && !std::has_single_bit(integer(pointee->alignment()->INTEGER())))
        throw SourceError{text(pointee->alignment()), "alignment must be a power of two"};
      built.pointee_space = space;
    }
    built.dimensions = build_all(parameter->dimension(), dimension);
  }
  return all;
}

Signature signature(PtxParser::ParametersContext* results, PtxParser::ParametersContext* inputs,
                    const std::vector<PtxParser::FunctionDirectiveContext*>& directives) {
  Signature built{parameters(results), parameters(inputs), {}};
  for (auto* directive : directives)
    built.directives.push_back(
        {text(directive->start), build_all(directive->INTEGER(), integer), texts(directive->STRING())});
  return built;
}

Statement label(PtxParser::LabelContext* context) {
  const std::string_view name = identifier(context->NAME());
  if (auto* targets = context->branchTargets()) {
    BranchTargets built{name, {}};
    for (auto* each : targets->declarator()) built.labels.push_back(build_declarator({}, each));
    return built;
  }
  if (auto* targets = context->callTargets()) return CallTargets{name, texts(targets->NAME())};
  if (auto* prototype = context->callPrototype()) {
    return CallPrototype{name, signature(prototype->results, prototype->inputs, prototype->functionDirective())};
  }
  return Label{name};
}

}  // namespace

std::string_view text(antlr4::tree::TerminalNode* node) {
  return node != nullptr ? text(node->getSymbol()) : std::string_view();
}

std::vector<std::string_view> texts(const std::vector<antlr4::tree::TerminalNode*>& nodes) {
  return build_all<antlr4::tree::TerminalNode, std::string_view>(nodes, text);
}

Statement build_statement(PtxParser::StatementContext* context) {
  if (auto* found = context->instruction()) return instruction(found);
  if (auto* found = context->sourceLine()) {
    const auto numbers = found->INTEGER();
    const auto place_from = [&](size_t first) {
      const auto number = [&](size_t index) { return static_cast<uint32_t>(integer(numbers[first + index])); };
      return SourceLine{number(0), number(1), number(2)};
    };
    Location location{.place = place_from(0), .inlined_at = {}, .directive = text(found->start)};
    if (found->function == nullptr) return location;
    location.inlined_at = place_from(numbers.size() - 3);
    location.name_label = text(found->function);
    location.name_offset = numbers.size() > 6 ? static_cast<uint32_t>(integer(numbers[3])) : 0;
    return location;
  }
  if (auto* found = context->intermediateLine()) return IntermediateLine{text(found->start)};
  if (auto* found = context->label()) return label(found);
  if (auto* found = context->call()) return call(found);
  return Pragma{texts(context->pragma()->STRING())};
}

Function build_function_head(PtxParser::FunctionHeadContext* context) {
  Function built{text(context->linkage()), context->ENTRY() != nullptr, identifier(context->NAME()),
                 signature(context->results, context->inputs, context->functionDirective()), std::nullopt};
  if (auto* attributes = context->attributes()) built.signature.directives.push_back({text(attributes->start), {}});
  return built;
}

Variable build_variable_head(PtxParser::VariableHeadContext* context) {
  Variable built = storage(context);
  built.linkage = text(context->linkage());
  for (auto* attributes : context->attributes()) {
    for (auto* attribute : attributes->attribute()) built.attributes.push_back(text(attribute->DOT_WORD()));
  }
  return built;
}

Variable build_declarator(Variable head, PtxParser::DeclaratorContext* context) {
  head.name = identifier(context->NAME());
  if (auto* range = context->INTEGER()) head.range = integer(range);
  head.dimensions = build_all(context->dimension(), dimension);
  return head;
}

InitialItem build_initial_value(PtxParser::InitialValueContext* context) {
  using enum InitialItem::Kind;
  InitialItem item{.text = text(context)};
  if (context->field != nullptr) {
    item.kind = kField;
  } else if (auto* address = context->symbolAddress()) {
    const auto names = texts(address->NAME());
    if (names.size() > 1 && names.front() != "generic") throw SourceError{names.front(), "expected 'generic'"};
    item.kind = names.size() > 1 ? kGenericAddress : kAddress;
    item.text = names.back();
    if (auto* offset = address->expression()) item.bits = integer_constant(offset).bits;
  } else {
    auto* expression = context->expression();
    const Constant value = context->mask != nullptr ? integer_constant(expression) : constant(expression);
    item.constant_kind = value.kind;
    item.bits = value.bits;
  }
  if (context->mask != nullptr) {
    const uint64_t mask = integer_literal(text(context->mask)).bits;
    const int byte = std::countr_zero(mask) / 8;
    if (mask == 0 || mask != uint64_t{0xFF} << (8 * byte)) {
      throw SourceError{text(context->mask), "a mask selects one whole byte: 0xFF, 0xFF00, and so on"};
    }
    item.byte = static_cast<uint8_t>(byte);
  }
  return item;
}

SourceFile build_source_file(PtxParser::SourceFileContext* context) {
  const std::string_view quoted = text(context->STRING());
  return {static_cast<uint32_t>(integer(context->INTEGER(0))), quoted.substr(1, quoted.size() - 2)};
}

MetadataSection build_metadata_section(PtxParser::MetadataSectionContext* context) {
  MetadataSection section{text(context->start), text(context->INTEGER())};
  if (!section.domain.empty() && integer(context->INTEGER()) != 1)
    throw SourceError{section.domain, "the only metadata domain is 1"};
  std::set<uint64_t> defined;
  for (auto* element : context->metadata()) {
    for (auto* value : element->metadataValue()) {
      const std::string_view word = text(value->DOT_WORD());
      const std::string_view quoted = text(value->STRING());
      if (word == ".metadata_label" && !quoted.empty()) {
        section.labels.push_back(quoted.substr(1, quoted.size() - 2));
      } else if (word == ".metadata_index" && quoted.empty()) {
        if (!defined.contains(integer(value->INTEGER())))
          throw SourceError{text(value), "no earlier .metadata has this number"};
      } else if (!word.empty() && !(quoted.empty() && is_one_of(word, {".b8", ".b16", ".b32", ".b64"}))) {
        throw SourceError{text(value), "metadata is a string, a .b32 number, a .metadata_index or a .metadata_label"};
      }
    }
    if (!defined.insert(integer(element->INTEGER())).second)
      throw SourceError{text(element->INTEGER()), "an earlier .metadata has this number"};
  }
  return section;
}

SourceSection build_source_section(PtxParser::SourceSectionContext* context) {
  SourceSection section{text(context->start)};
  for (auto* block : context->codeBlock()) {
    const std::string_view source = text(block->OTHER());
    if (!source.starts_with(".source_begin")) throw SourceError{source, "expected .source_begin"};
    section.files.push_back(static_cast<uint32_t>(integer(block->INTEGER())));
  }
  return section;
}

void add_section_line(PtxParser::SectionLineContext* context, Section& section) {
  if (context->defined != nullptr) return section.labels.push_back(identifier(context->NAME()));
  const auto note = [](std::string_view& first, std::string_view use) { first = first.empty() ? use : first; };
  const std::string_view type = text(context->DOT_WORD());
  if (!is_one_of(type, {".b8", ".b16", ".b32", ".b64"}))
    throw SourceError{type, "data in a section is .b8, .b16, .b32 or .b64"};
  const uint32_t bits = parse_number<uint32_t>(type.substr(2)).value();
  if (auto* label = context->sectionLabel()) {
    if (bits < 32) throw SourceError{type, "a label needs .b32 or .b64"};
    for (auto* name : label->NAME()) identifier(name);
    if (label->INTEGER() != nullptr) note(section.label_plus_offset, text(label));
    if (label->subtracted != nullptr) note(section.label_difference, text(label));
  }
  for (auto* value : context->sectionValue()) {
    const bool is_negative = text(value).starts_with('-');
    if (is_negative) note(section.negative_number, text(value));
    // ptxas cuts a positive .b32 down with no complaint.
    const uint64_t most = is_negative ? uint64_t{1} << (bits - 1) : bits < 32 ? (1U << bits) - 1 : UINT64_MAX;
    if (integer(value->INTEGER()) > most) throw SourceError{text(value), fmt::format("this does not fit in {}", type)};
  }
}

}  // namespace ptxrun::syntax
