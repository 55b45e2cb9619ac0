#include "debug/inspect/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using Kind = Node::Kind;

/// It bounds the depth of the tree, and so of the host's stack.
constexpr uint32_t kMaxOperands = 512;

struct Infix {
  std::string_view text;
  int precedence;
  Kind kind;
  std::optional<Operator> op = {};
};

// Each comes before any that it starts with.
constexpr auto kInfixes = std::to_array<Infix>({
    {"||", 1, Kind::kEither},
    {"&&", 2, Kind::kBoth},
    {"|", 3, Kind::kBinary, Operator::kOr},
    {"^", 4, Kind::kBinary, Operator::kXor},
    {"&", 5, Kind::kBinary, Operator::kAnd},
    {"==", 6, Kind::kBinary, Operator::kEqual},
    {"!=", 6, Kind::kBinary, Operator::kUnequal},
    {"<<", 8, Kind::kBinary, Operator::kShiftLeft},
    {">>", 8, Kind::kBinary, Operator::kShiftRight},
    {"<=", 7, Kind::kBinary, Operator::kLessOrEqual},
    {">=", 7, Kind::kBinary, Operator::kGreaterOrEqual},
    {"<", 7, Kind::kBinary, Operator::kLess},
    {">", 7, Kind::kBinary, Operator::kGreater},
    {"@", 9, Kind::kRepeat},
    {"+", 10, Kind::kBinary, Operator::kAdd},
    {"-", 10, Kind::kBinary, Operator::kSubtract},
    {"*", 11, Kind::kBinary, Operator::kMultiply},
    {"/", 11, Kind::kBinary, Operator::kDivide},
    {"%", 11, Kind::kBinary, Operator::kRemainder},
});

// clang-format off
constexpr auto kCTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"char", "s8"}, {"short", "s16"}, {"int", "s32"}, {"long", "s64"}, {"float", "f32"}, {"double", "f64"},
    {"bool", "u8"}, {"void", "b8"}, {"size_t", "u64"}, {"uint", "u32"},
    {"int8_t", "s8"}, {"int16_t", "s16"}, {"int32_t", "s32"}, {"int64_t", "s64"},
    {"uint8_t", "u8"}, {"uint16_t", "u16"}, {"uint32_t", "u32"}, {"uint64_t", "u64"},
    {"half", "f16"}, {"__half", "f16"}, {"half2", "f16x2"}, {"__half2", "f16x2"},
    {"__nv_bfloat16", "bf16"}, {"__nv_bfloat162", "bf16x2"},
    {"float2", "v2.f32"}, {"float4", "v4.f32"}, {"double2", "v2.f64"},
    {"int2", "v2.s32"}, {"int4", "v4.s32"}, {"uint2", "v2.u32"}, {"uint4", "v4.u32"},
});

constexpr auto kIntrinsics = std::to_array<std::pair<std::string_view, Type>>({
    {"__float_as_int", Type::kS32}, {"__float_as_uint", Type::kU32}, {"__double_as_longlong", Type::kS64},
    {"__int_as_float", Type::kF32}, {"__uint_as_float", Type::kF32}, {"__longlong_as_double", Type::kF64},
});
// clang-format on

template <class Table>
auto entry_in(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::first);
  return found != table.end() ? std::optional(found->second) : std::nullopt;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool continues_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }

template <class... Operands>
Node node(Kind kind, Operands... operands) {
  Node made{kind};
  (made.operands.push_back(std::move(operands)), ...);
  return made;
}

Node with_type(Node made, ValueType type) {
  made.value.type = type;
  return made;
}

Node with_operator(Node made, std::optional<Operator> op) {
  made.op = op;
  return made;
}

/// It works on characters, since `%` starts a name where an operand is due and is an operator elsewhere.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(trim(text)), rest_(text_) {}

  Node parse() {
    if (text_.empty()) throw BadInput("an expression is needed");
    Node root = choice();
    const Infix* const compound = peek_infix();
    if (take(fmt::format("{}=", compound != nullptr ? compound->text : ""))) {
      root = with_operator(node(Kind::kAssign, std::move(root), choice()),
                           compound != nullptr ? compound->op : std::nullopt);
    }
    if (!trim(rest_).empty()) fail("an operator");
    return root;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    const std::string_view rest = trim(rest_);
    if (rest.empty()) throw BadInput(fmt::format("expected {} after '{}'", expected, text_));
    throw BadInput(fmt::format("expected {} at '{}'{}", expected, rest, rest[0] == '=' ? "; '==' compares" : ""));
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) fail(fmt::format("'{}'", token));
  }
  std::string_view take_length(size_t length) { return std::exchange(rest_, rest_.substr(length)).substr(0, length); }

  std::string_view word() {
    rest_ = trim(rest_);
    size_t length = rest_.starts_with('%') ? 1 : 0;
    while (length < rest_.size() && continues_name(rest_[length])) ++length;
    return take_length(length);
  }

  /// As in `geo::origin`.
  std::string_view qualified_word() {
    const std::string_view first = word();
    while (!first.empty() && rest_.size() > 2 && rest_.starts_with("::") && continues_name(rest_[2]) && take("::"))
      word();
    return {first.begin(), rest_.begin()};
  }

  /// Backtracks unless `read` gives something.
  template <class Read>
  auto attempt(const Read& read) {
    const std::string_view start = rest_;
    auto result = read();
    if (!result) rest_ = start;
    return result;
  }

  const Infix* peek_infix() {
    rest_ = trim(rest_);
    const auto* found = std::ranges::find_if(kInfixes, [&](const Infix& each) { return rest_.starts_with(each.text); });
    return found != kInfixes.end() ? found : nullptr;
  }

  Node choice() {
    Node condition = binary(1);
    if (!take("?")) return condition;
    Node chosen = choice();
    expect(":");
    return node(Kind::kChoice, std::move(condition), std::move(chosen), choice());
  }

  Node binary(int least_precedence) {
    Node left = unary();
    for (const Infix* infix = peek_infix(); infix != nullptr; infix = peek_infix()) {
      const bool assigns = infix->kind == Kind::kBinary && rest_.substr(infix->text.size()).starts_with('=');
      if (infix->precedence < least_precedence || (assigns && infix->op < Operator::kLess)) break;
      take(infix->text);
      left = with_operator(node(infix->kind, std::move(left), binary(infix->precedence + 1)), infix->op);
    }
    return left;
  }

  Node unary() {
    if (++operands_ > kMaxOperands) throw BadInput("the expression is too long");
    for (const auto& [token, op] :
         {std::pair("-", Operator::kNegate), {"~", Operator::kComplement}, {"!", Operator::kNot}}) {
      if (take(token)) return with_operator(node(Kind::kUnary, unary()), op);
    }
    if (take("+")) return unary();
    if (take("*")) return node(Kind::kDereference, unary());
    if (take("&")) return node(Kind::kAddress, unary());
    if (std::optional<Node> made = attempt([&] { return cast(); })) {
      made->operands.push_back(unary());
      return *std::move(made);
    }
    if (const auto space = attempt([&] { return space_prefix(); }))
      return with_type(node(Kind::kInSpace, unary()), {.space = *space});
    return postfix(primary());
  }

  bool starts_operand(std::string_view also) const {
    const std::string_view rest = trim(rest_);
    return !rest.empty() && (continues_name(rest[0]) || contains(also, rest.substr(0, 1)));
  }

  std::optional<Space> space_name() {
    std::ignore = take("@") || take(".");
    const std::string_view name = word();
    if (name == "shared" && take("::cluster")) return Space::kCluster;
    if (name == "shared") take("::cta");
    if (name == "tmem" && !rest_.starts_with('(')) return Space::kTensor;
    if (name == "generic") return Space::kGeneric;
    if (name == "constant") return Space::kConst;
    if (name == "parameter") return Space::kParam;
    return is_one_of(name, {"global", "shared", "local", "const", "param"}) ? isa::space_named(name) : std::nullopt;
  }

  /// A buffer may be called `shared`, so the word is a prefix only where no operator could follow it.
  std::optional<Space> space_prefix() {
    const bool is_marked = trim(rest_).starts_with('@') || trim(rest_).starts_with('.');
    const std::optional<Space> space = space_name();
    const bool is_unary = (rest_.starts_with(" %") || rest_.starts_with(" &")) && rest_.find_first_of(" &", 2) != 2;
    if (!space || (rest_.starts_with(':') && take(":"))) return space;
    return is_marked || is_unary || starts_operand("(") ? space : std::nullopt;
  }

  std::optional<ValueType> element_type() {
    take(".");
    std::string_view name = word();
    if (name == "unsigned" || name == "signed") {
      const ValueType base = attempt([&] { return element_type(); }).value_or(ValueType{Type::kS32});
      if (!isa::is_signed(base.scalar)) return std::nullopt;
      return name == "signed" ? base : ValueType{isa::type_with(isa::TypeKind::kUnsigned, isa::bits_of(base.scalar))};
    }
    if (name == "long") take("long");
    if (name == "long" || name == "short") take("int");
    std::string_view vector;
    if (const auto spelled = entry_in(kCTypes, name)) {
      std::tie(vector, name) = contains(*spelled, ".") ? split_once(*spelled, '.') : std::pair("", *spelled);
    } else if ((name == "v2" || name == "v4") && take(".")) {
      vector = std::exchange(name, word());
    }
    const auto type = isa::type_named(name);
    if (!type) return std::nullopt;
    return ValueType{*type, vector.empty() ? 1U : vector == "v2" ? 2U : 4U};
  }

  /// A name that only the source can know, such as `geo::Box<int>`.
  std::optional<ValueType> source_type() {
    do {
      const std::string_view name = word();
      if (name.empty() || is_digit(name[0]) || name[0] == '%' || name[0] == '$') return std::nullopt;
      for (int depth = take("<") ? 1 : 0; depth > 0; rest_.remove_prefix(1)) {
        if (rest_.empty() || contains("()|&?", rest_.substr(0, 1))) return std::nullopt;
        depth += rest_[0] == '<' ? 1 : rest_[0] == '>' ? -1 : 0;
      }
    } while (take("::"));
    return ValueType{.components = 0};
  }

  void skip_qualifiers() {
    while (attempt([&] { return is_one_of(word(), {"const", "volatile", "struct", "class", "union", "enum"}); })) {
    }
  }

  /// `(f32)`, `(unsigned long)`, `(@shared float *)` or `(const Vec *)`, as a cast that has no operand yet.
  std::optional<Node> parenthesized_type() {
    if (!take("(")) return std::nullopt;
    Node made{Kind::kCast};
    made.is_const = trim(rest_).starts_with("const ");
    const std::optional<Space> space = attempt([&] { return space_name(); });
    skip_qualifiers();
    const char* const start = trim(rest_).data();
    std::optional<ValueType> type = attempt([&] { return element_type(); });
    if (!type) type = source_type();
    if (!type) return std::nullopt;
    const std::string_view name = trim({start, rest_.begin()});
    if (!isa::type_named(name) && !contains(name, ".")) made.name = name;
    type->space = space.value_or(kUnnamedSpace);
    for (skip_qualifiers(); type->indirections < 8 && take("*"); skip_qualifiers()) ++type->indirections;
    return take(")") ? std::optional(with_type(std::move(made), *type)) : std::nullopt;
  }

  /// A register may be called `f32`, so it is a cast only if an operand follows. After a name that is no known type,
  /// that must not begin like an operator.
  std::optional<Node> cast() {
    std::optional<Node> type = parenthesized_type();
    if (!type || trim(rest_).starts_with("!=") || trim(rest_).starts_with("->")) return std::nullopt;
    return starts_operand(type->value.type.is_record() ? "(~!'" : "%(*&-+~![{.@:'") ? std::move(type) : std::nullopt;
  }

  Node postfix(Node operand) {
    for (; ++operands_ <= kMaxOperands;) {
      if (take("[")) {
        operand = node(Kind::kIndex, std::move(operand), choice());
        expect("]");
      } else if (const bool is_arrow = take("->"); is_arrow || take(".")) {
        operand = node(Kind::kMember, std::move(operand));
        operand.name = word();
        operand.is_arrow = is_arrow;
        if (operand.name.empty()) fail("a member");
      } else {
        return operand;
      }
    }
    throw BadInput("the expression is too long");
  }

  Node primary() {
    if (take("(")) return closed(choice(), ")");
    if (take("[")) return closed(node(Kind::kDereference, choice()), "]");
    if (take("{")) {
      Node list = node(Kind::kList, choice());
      while (take(",")) list.operands.push_back(choice());
      return closed(std::move(list), "}");
    }
    if (rest_.size() >= 3 && rest_[0] == '\'' && rest_[2] == '\'') return literal(Type::kS8, take_length(3)[1]);
    if (!rest_.empty() && is_digit(rest_[rest_.size() > 1 && rest_[0] == '.' ? 1 : 0])) return number();
    const std::string prefix = take("::") ? "::" : "";
    const std::string_view start = rest_;
    const std::string_view name = qualified_word();
    if (name.empty() || name == "%") {
      rest_ = start;
      fail("a value");
    }
    if (name == "sizeof") return size();
    if (take("(")) return closed(call(name), ")");
    return {.kind = Kind::kName, .name = prefix + std::string(name)};
  }

  Node closed(Node inside, std::string_view bracket) {
    expect(bracket);
    return inside;
  }

  Node number() {
    const bool is_decimal = rest_.size() < 2 || !contains("xXfFdD", rest_.substr(1, 1));
    size_t length = 1;
    for (; length < rest_.size(); ++length) {
      const char c = rest_[length];
      const bool signs_exponent = (c == '+' || c == '-') && std::tolower(rest_[length - 1]) == 'e';
      if (!continues_name(c) && !(is_decimal && (c == '.' || signs_exponent))) break;
    }
    return number_literal(take_length(length));
  }

  Node size() {
    const std::optional<Node> type = attempt([&] { return parenthesized_type(); });
    if (!type) return node(Kind::kSize, unary());
    if (!type->value.type.is_record()) return literal(Type::kU64, type->value.type.size());
    return node(Kind::kSize, Node{.kind = Kind::kName, .name = type->name});
  }

  Node call(std::string_view name) {
    if (const auto type = entry_in(kIntrinsics, name)) return with_type(node(Kind::kReinterpret, choice()), {*type});
    if (name == "isnan") return node(Kind::kIsNan, choice());
    if (name == "tmem") {
      Node cell = node(Kind::kTensorCell, choice());
      if (take(",")) cell.operands.push_back(choice());
      return cell;
    }
    if (name != "lane" && name != "thread") {
      throw BadInput(fmt::format(
          "'{}' cannot be called; there are lane(N, VALUE), thread(N, VALUE), tmem(LANE, COLUMN) and isnan(VALUE)",
          name));
    }
    Node number = closed(choice(), ",");
    return node(name == "lane" ? Kind::kOfLane : Kind::kOfThread, std::move(number), choice());
  }

  std::string_view text_;
  std::string_view rest_;
  uint32_t operands_ = 0;
};

}  // namespace

Node parse_expression(std::string_view text) { return Parser(text).parse(); }

}  // namespace ptxrun::debug
