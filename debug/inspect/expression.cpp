#include "debug/inspect/expression.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/inspect/named_values.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "debug/inspect/syntax.h"
#include "debug/inspect/tensor_memory.h"
#include "debug/inspect/thread_groups.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using Kind = Node::Kind;

const Meaning& meaning_in(const Node& name, const ThreadView& view) {
  const NameContext context = view.names();
  if (const auto found = name.meanings.find(context); found != name.meanings.end()) return found->second;
  return name.meanings.emplace(context, meaning_of(name.name, *view.symbols, context)).first->second;
}

/// What is computed from values of the source has a type of C.
Value typed_like(Value result, const Value& a, const Value& b) {
  return a.type.source != nullptr || b.type.source != nullptr ? in_c_type(std::move(result)) : result;
}

void add_lvalues(const ThreadView& view, const Value& value, std::vector<Lvalue>& lvalues) {
  if (!value.lvalue) {
    for (const Value& part : value.parts) add_lvalues(view, part, lvalues);
  } else {
    lvalues.push_back(value.type.is_aggregate() ? locate(view, std::get<MemoryRange>(*value.lvalue)).range
                                                : *value.lvalue);
  }
}

class Evaluation {
 public:
  /// `read` collects the lvalues that operands come from.
  explicit Evaluation(const ThreadView& view, std::vector<Lvalue>* read = nullptr) : view_(view), read_(read) {}

  Value of(const Node& node) const { return referent_of(view_, declared(node)); }

  Value declared(const Node& node) const {
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Kind::kLiteral: return node.value;
      case Kind::kName: return value_of(meaning_in(node, view_), view_);
      case Kind::kMember: return member(node);
      case Kind::kIndex: return index(of(operands[0]), used(operands[1]));
      case Kind::kList: return list(operands);
      case Kind::kUnary:
      case Kind::kBinary: return computed(node);
      case Kind::kBoth:
      case Kind::kEither: return logical(node);
      case Kind::kChoice: return of(operands[is_true(used(operands[0])) ? 1 : 2]);
      case Kind::kDereference: return pointee_of(view_, pointer_from(used(operands[0])));
      case Kind::kAddress: return address_of(operands[0]);
      case Kind::kCast: return cast(used(operands[0]), type_in(node));
      case Kind::kReinterpret: return reinterpret(view_, of(operands[0]), node.value.type.scalar);
      case Kind::kInSpace: return in_space(decayed(used(operands[0])), node.value.type.space);
      case Kind::kRepeat: return repeat(of(operands[0]), integer_of(used(operands[1])));
      case Kind::kSize: return scalar(Type::kU64, size_of(operands[0]));
      case Kind::kIsNan: return apply(Operator::kUnequal, used(operands[0]), of(operands[0]));
      case Kind::kOfLane:
      case Kind::kOfThread: return of_other_thread(node);
      case Kind::kTensorCell: return pointee_of(view_, tensor_pointer(operands));
      case Kind::kAssign: break;
    }
    throw BadInput("'=' assigns, which is for 'set'; '==' compares");
  }

 private:
  Value noted(Value value) const {
    if (read_ != nullptr && !value.type.is_aggregate()) add_lvalues(view_, value, *read_);
    return value;
  }
  Value used(const Node& node) const { return noted(of(node)); }

  Value computed(const Node& node) const {
    const Value a = used(node.operands[0]);
    if (node.kind == Kind::kUnary) return typed_like(apply(*node.op, a), a, a);
    const Value b = used(node.operands[1]);
    return typed_like(apply(*node.op, a, b), a, b);
  }

  Value logical(const Node& node) const {
    const Value a = used(node.operands[0]);
    const Value deciding = is_true(a) == (node.kind == Kind::kEither) ? a : used(node.operands[1]);
    return typed_like(scalar(Type::kPred, is_true(deciding) ? 1 : 0), a, deciding);
  }

  Value member(const Node& node) const {
    const Node& operand = node.operands[0];
    const size_t letter = node.name.size() == 1 ? std::string_view("xyzwrgba").find(node.name) : std::string::npos;
    const auto component = static_cast<uint32_t>(letter % 4);
    if (operand.kind == Kind::kName && letter != std::string::npos && !node.is_arrow) {
      if (auto value = component_of(meaning_in(operand, view_), component, view_)) return *std::move(value);
    }
    Value whole = of(operand);
    const std::optional<Type> type = isa::type_named(node.name);
    // As in gdb, `.` also follows a pointer of the source.
    const bool is_source_pointer = whole.type.source != nullptr && whole.type.is_pointer();
    if (node.is_arrow || (is_source_pointer && !type)) whole = pointee_of(view_, pointer_from(noted(whole)));
    const bool has_member = whole.type.declared != nullptr && underlying(whole.type)->member_named(node.name);
    if (type && !has_member) return reinterpret(view_, whole, *type);
    if (whole.type.source != nullptr) return member_of(view_, whole, node.name);
    if (letter == std::string::npos)
      throw BadInput(fmt::format("'.{}' is neither a component, such as .x, nor a type, such as .f32", node.name));
    return element_of(view_, whole, component);
  }

  const dwarf::SourceType* source_type(std::string_view name) const {
    const ir::Module& module = *view_.names().function->module;
    return has_source_variables(module) ? source_type_named(name, module) : nullptr;
  }

  /// A cast's type is the source's, if there is a source and that has it.
  ValueType type_in(const Node& cast) const {
    const ValueType& written = cast.value.type;
    const dwarf::SourceType* named = cast.name.empty() ? nullptr : source_type(cast.name);
    if (named == nullptr && written.components == 0) throw BadInput(fmt::format("there is no type '{}'", cast.name));
    const bool is_in_source = has_source_variables(*view_.names().function->module);
    if (named == nullptr && !cast.name.empty() && written.components == 1 && is_in_source)
      named = c_type_of(written.scalar);
    ValueType type = named != nullptr ? type_of(*named) : written;
    for (uint8_t i = 0; named != nullptr && i < written.indirections; ++i) type = pointer_to(type, {}).type;
    type.space = cast.is_const && is_in_source ? kUnnamedSpace : written.space;
    return type;
  }

  uint64_t size_of(const Node& node) const {
    if (node.kind != Kind::kName) return of(node).type.size();
    try {
      meaning_in(node, view_);
    } catch (const BadInput&) {
      if (const dwarf::SourceType* const type = source_type(node.name)) return type->size;
    }
    return of(node).type.size();
  }

  Value list(const std::vector<Node>& operands) const {
    std::vector<Value> parts;
    parts.reserve(operands.size());
    for (const Node& operand : operands) parts.push_back(of(operand));
    return list_of(std::move(parts));
  }

  /// An integer points to the elements of the buffer or variable that it lands in, or else to words.
  Value pointer_from(const Value& value) const {
    if (value.type.is_array() || value.type.is_pointer()) return decayed(value);
    const MemoryRange range = range_at(value, view_.thread);
    const std::optional<SymbolicAddress> symbol = symbolize(view_, range);
    return pointer_to({symbol ? symbol->type.value_or(Type::kB32) : Type::kB32}, range);
  }

  /// The operands are an address, or a lane and a column.
  Value tensor_pointer(const std::vector<Node>& operands) const {
    if (operands.size() == 1) return pointer_from(in_space(decayed(used(operands[0])), Space::kTensor));
    const auto index = [&](const Node& operand, std::string_view noun, uint32_t count) {
      const Int128 number = integer_of(used(operand));
      if (number < 0 || number >= count)
        throw BadInput(fmt::format("tensor memory has no {0} {1}: the {0}s are 0 to {2}", noun, number, count - 1));
      return static_cast<uint64_t>(number);
    };
    const TensorPlace place{index(operands[0], "lane", machine::TensorMemory::kLanes),
                            index(operands[1], "column", machine::TensorMemory::kColumns)};
    return pointer_to({Type::kB32}, {Space::kTensor, place.address()});
  }

  Value index(const Value& whole, const Value& subscript) const {
    if (length_of(whole) != 0 && !whole.type.is_record())
      return element_of(view_, whole, static_cast<uint64_t>(integer_of(subscript)));
    return pointee_of(view_, apply(Operator::kAdd, pointer_from(noted(whole)), subscript));
  }

  /// The memory need not exist: `&y[6]` may be the end of y.
  Value address_of(const Node& node) const {
    if (node.kind == Kind::kDereference) return pointer_from(used(node.operands[0]));
    if (node.kind == Kind::kTensorCell) return tensor_pointer(node.operands);
    if (node.kind == Kind::kIndex) {
      const Value whole = of(node.operands[0]);
      if (whole.type.is_array() || length_of(whole) == 0)
        return apply(Operator::kAdd, pointer_from(noted(whole)), used(node.operands[1]));
    }
    const Value value = of(node);
    const MemoryRange& range = memory_of(value, "has an address");
    if (value.type.bit_width != 0) throw BadInput("a bit-field has no address");
    // The source's pointers are generic, and this one may be compared with them.
    return pointer_to(
        value.type, value.type.source != nullptr ? MemoryRange{Space::kGeneric, generic_address(view_, range)} : range);
  }

  static const MemoryRange& memory_of(const Value& value, std::string_view ability) {
    if (value.is_lost) throw OptimizedOut();
    if (!value.lvalue || !std::holds_alternative<MemoryRange>(*value.lvalue))
      throw BadInput(fmt::format("only a value in memory {}", ability));
    return std::get<MemoryRange>(*value.lvalue);
  }

  Value repeat(const Value& first, Int128 count) const {
    constexpr Int128 kMaxBytes = Int128{1} << 44;
    ValueType type = as_base(first.type);
    if (count < 1 || count > kMaxBytes || count * type.size() > kMaxBytes || type.is_array())
      throw BadInput("'@' takes one element and a positive count, as in y[0]@8");
    type.length = static_cast<uint64_t>(count);
    MemoryRange range = memory_of(first, "can be repeated with '@'");
    if (type.source != nullptr) range = {Space::kGeneric, generic_address(view_, range), 0, range.thread};
    return load(view_, type, range);
  }

  Value cast(const Value& value, const ValueType& type) const {
    if (type.is_scalar())
      return convert(value, type.declared != nullptr ? type_of(*type.declared) : ValueType{type.scalar});
    if (!type.is_pointer()) throw BadInput(fmt::format("a cast to {0} needs a pointer: *({0} *)ADDRESS", type.name()));
    const Value from = decayed(value);
    const MemoryRange range = range_at(type.space == kUnnamedSpace ? from : in_space(from, type.space), view_.thread);
    Value pointer{type, range.address + static_cast<uint64_t>(range.address != 0 ? cast_offset(from.type, type) : 0)};
    pointer.type.space = range.space;
    return pointer;
  }

  /// A number is taken as it is. A pointer keeps its target where that has an address in the new space too.
  Value in_space(Value value, Space space) const {
    const MemoryRange range = range_at(value, view_.thread);
    const bool is_tensor = space == Space::kTensor;
    if (value.type.is_pointer() && is_tensor != (range.space == Space::kTensor))
      throw BadInput("tensor memory has no addresses in common with another state space");
    if (value.type.is_pointer() && space == Space::kGeneric) value.bits = generic_address(view_, range);
    if (const auto located = locate_rest(view_, range); located && located->range.space == space && !is_tensor)
      value.bits = located->range.address;
    value.type.space = space;
    value.lvalue.reset();
    return value;
  }

  Value of_other_thread(const Node& node) const {
    if (view_.block == nullptr) throw BadInput("there are no threads while no block is running");
    const bool is_lane = node.kind == Kind::kOfLane;
    const std::string_view noun = is_lane ? "lane" : "thread";
    const uint32_t first = is_lane ? view_.warp() * kWarpSize : 0;
    const uint64_t count = std::min<uint64_t>(view_.grid->config.threads.volume() - first, is_lane ? kWarpSize : ~0U);
    const Int128 number = integer_of(used(node.operands[0]));
    if (number < 0 || number >= count)
      throw BadInput(fmt::format("there is no {0} {1}: the {0}s are 0 to {2}", noun, number, count - 1));
    const ThreadView other = in_other_thread(view_, first + static_cast<uint32_t>(number));
    if (other.position.activation == nullptr && view_.position.activation != nullptr)
      throw BadInput(fmt::format("{} {} has exited, or is not in this call", noun, number));
    return Evaluation(other, read_).of(node.operands[1]);
  }

  const ThreadView& view_;
  std::vector<Lvalue>* read_;
};

void require_fit(const Value& literal, Type type) {
  const uint32_t width = isa::bits_of(type);
  const Int128 number = integer_of(literal);
  if (width < 128 && number >> width != 0 && number >> (width - 1) != -1)
    throw BadInput(fmt::format("{} does not fit in {} bits", number, width));
}

/// `value` in the type of `target`. Nothing is stored until all of it has been converted.
Value fitted(const ThreadView& view, const Value& target, const Value& value) {
  if (target.is_lost) throw OptimizedOut();
  const bool has_parts = target.type.is_aggregate() || !target.parts.empty();
  if (has_parts && length_of(target) == 1 && length_of(value) != 1)
    return {.type = {}, .parts = {fitted(view, element_of(view, target, 0), value)}};
  if (has_parts || (!value.parts.empty() && length_of(target) != 0)) {
    if (length_of(value) != length_of(target)) {
      throw BadInput(fmt::format("a {} takes {} values, in braces", target.type.name(), length_of(target)));
    }
    std::vector<Value> parts;
    parts.reserve(value.parts.size());
    for (uint64_t i = 0; i < length_of(target); ++i)
      parts.push_back(fitted(view, element_of(view, target, i), element_of(view, value, i)));
    if (parts.empty()) throw BadInput("the array has no elements");
    if (target.type.source != nullptr) return {.type = {}, .parts = std::move(parts)};
    return list_of(std::move(parts));
  }
  if (!target.lvalue && target.type.source != nullptr)
    throw BadInput("only a value that is in memory, or all in one register, can be assigned to");
  if (!target.lvalue) throw BadInput("only a register, memory or a $variable can be assigned to");
  const Type type = target.type.is_pointer() ? Type::kU64 : target.type.scalar;
  const bool is_float = holds_real(value);
  const bool is_literal = value.origin == Value::Origin::kDecimal || value.origin == Value::Origin::kHexadecimal;
  if (is_literal && !is_float && (!is_real(type) || value.origin == Value::Origin::kHexadecimal))
    require_fit(value, type);
  if (is_float && unpacked(type)) throw BadInput(fmt::format("an {} takes its parts in braces", isa::name_of(type)));
  // Bits hold a float as a float of their width.
  if (is_float && !is_real(type) && (isa::is_bits(type) || target.origin == Value::Origin::kInferred)) {
    const uint32_t width = isa::bits_of(type);
    if (width < 16 || width > 64) throw BadInput(fmt::format("no float has {} bits; cast the value", width));
    const bool has_width = isa::bits_of(value.type.scalar) == width;
    return scalar(type, has_width ? value.bits : convert(value, float_with(width)).bits);
  }
  return target.type.source != nullptr ? convert(value, target.type) : convert(value, type);
}

/// The operand of `sizeof` may be a type, and is not read.
void for_each_name(const Node& node, const auto& visit) {
  if (node.kind == Kind::kName) visit(node);
  if (node.kind == Kind::kSize) return;
  for (const Node& operand : node.operands) for_each_name(operand, visit);
}

/// A `$name` is the session's, unless a register answers to it.
bool names_session_variable(const Node& node, const ThreadView& view) {
  if (node.kind != Kind::kName || !node.name.starts_with('$')) return false;
  try {
    meaning_in(node, view);
    return view.symbols->variables.contains(node.name);
  } catch (const BadInput&) {
    return true;
  }
}

}  // namespace

Expression::Expression(std::string_view text)
    : text_(trim(text)), root_(std::make_shared<const Node>(parse_expression(text))) {}

bool Expression::is_assignment() const { return root_->kind == Kind::kAssign; }

void Expression::check_names(const Symbols& symbols, const NameContext& context) const {
  if (is_assignment()) throw BadInput("'=' assigns, which a condition may not; '==' compares");
  for_each_name(*root_, [&](const Node& name) { meaning_of(name.name, symbols, context); });
}

bool Expression::uses_source(const ThreadView& view) const {
  bool uses = false;
  for_each_name(*root_, [&](const Node& name) { uses |= std::holds_alternative<SourceName>(meaning_in(name, view)); });
  return uses;
}

Value Expression::evaluate_as_declared(const ThreadView& view) const { return Evaluation(view).declared(*root_); }

Value Expression::evaluate(const ThreadView& view) const { return Evaluation(view).of(*root_); }

bool Expression::holds(const ThreadView& view) const { return is_true(evaluate(view)); }

std::vector<Lvalue> Expression::lvalues(const ThreadView& view) const {
  std::vector<Lvalue> lvalues;
  add_lvalues(view, evaluate(view), lvalues);
  return lvalues;
}

std::vector<Lvalue> Expression::lvalues_read(const ThreadView& view) const {
  std::vector<Lvalue> lvalues;
  add_lvalues(view, Evaluation(view, &lvalues).of(*root_), lvalues);
  return lvalues;
}

std::vector<Lvalue> Expression::lvalues_assigned(const ThreadView& view) const {
  std::vector<Lvalue> lvalues;
  if (is_assignment() && !names_session_variable(root_->operands[0], view))
    add_lvalues(view, Evaluation(view).of(root_->operands[0]), lvalues);
  return lvalues;
}

Value Expression::assign(const ThreadView& view) const {
  if (!is_assignment()) throw BadInput(fmt::format("'{}' assigns nothing: write NAME = VALUE", text_));
  const Node& target = root_->operands[0];
  const Evaluation evaluation(view);
  Value value = evaluation.of(root_->operands[1]);
  if (root_->op) value = apply(*root_->op, evaluation.of(target), value);
  if (names_session_variable(target, view)) return view.symbols->variables[target.name] = snapshot(view, value);
  Value old = evaluation.of(target);
  if (length_of(old) == 1 && old.type.source == nullptr) old = element_of(view, old, 0);
  value = fitted(view, old, value);
  store(view, old, value);
  if (const auto* memory = old.lvalue ? std::get_if<MemoryRange>(&*old.lvalue) : nullptr;
      memory != nullptr && old.type.source != nullptr)
    return load(view, old.type, *memory);
  if (value.parts.empty()) value.type = old.type;
  return value;
}

ThreadView in_other_thread(const ThreadView& view, uint32_t thread) {
  ThreadView other = seen_from(view, thread);
  if (other.position.activation == nullptr || view.position.activation == nullptr) return other;
  other.names_at = view.names().instruction;
  other.position = group_of(*view.block, thread).position;
  while (other.position.activation != view.position.activation) other.position = other.position.caller();
  return other;
}

}  // namespace ptxrun::debug
