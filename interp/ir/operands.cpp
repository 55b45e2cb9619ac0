#include "interp/ir/operands.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/ir/typing.h"
#include "interp/isa/video_selector.h"

namespace ptxrun::ir {
namespace {

using isa::OperandForm;
using syntax::Scalar;
using Kind = Value::Kind;
using WrittenKind = syntax::Operand::Kind;

constexpr uint32_t kSelectors = OperandForm::kPart | OperandForm::kHalves | OperandForm::kBytes;

uint8_t component_named(const Scalar& written, size_t components) {
  const size_t index = written.suffix.size() == 1 ? std::string_view("xyzwrgba").find(written.suffix) : 8;
  if (components == 1) throw SourceError{written.text, fmt::format("'{}' is not a vector", written.name)};
  if (index >= 8 || index % 4 >= components) {
    throw SourceError{written.suffix, fmt::format("'{}' has no component .{}", written.name, written.suffix)};
  }
  return static_cast<uint8_t>(index % 4);
}

Value with_register(const Register* reg) { return {.kind = Kind::kRegister, .reg = reg}; }

/// The values that a name stands for: several for a vector with no component named.
std::vector<Value> resolve(const Context& context, const Scalar& written, bool suffix_is_selector = false) {
  const bool has_component = !written.suffix.empty() && !suffix_is_selector;
  std::vector<Value> values;
  if (const Symbol* symbol = context.scopes.find(written.name)) {
    for (const Register* reg : symbol->registers) values.push_back(with_register(reg));
    if (symbol->variable != nullptr) values.push_back({.kind = Kind::kVariable, .variable = symbol->variable});
    if (symbol->function != nullptr) values.push_back({.kind = Kind::kFunction, .function = symbol->function});
  } else if (const isa::SpecialRegister* special = isa::special_register_named(written.name)) {
    context.require(special->requirement, written.text, written.name);
    const Function* function = context.function;
    if (special->id == isa::Special::kPerCtaMemory && function->is_kernel && !function->has_per_cta_memory)
      throw SourceError{written.text, fmt::format("'{}' needs .minperctamemory on its kernel", written.name)};
    const uint8_t components = special->is_vector ? 4 : 1;
    for (uint8_t i = 0; i < components; ++i) {
      values.push_back({.kind = Kind::kSpecial, .component = i, .special = special});
    }
    if (special->numbered != 0) {
      values.front().component = isa::number_of(*special, written.name);
    }
  } else {
    throw context.scopes.undeclared(written.name);
  }
  if (has_component) values = {values[component_named(written, values.size())]};
  return values;
}

Value resolve_scalar(const Context& context, const Scalar& written, bool suffix_is_selector = false) {
  const std::vector<Value> values = resolve(context, written, suffix_is_selector);
  if (values.size() > 1) {
    throw SourceError{written.text, fmt::format("'{}' is a vector, but this operand is a scalar", written.name),
                      fmt::format("name a component, as in {}.x", written.name)};
  }
  return values.front();
}

bool can_hold_address(Type type) { return (isa::is_integer(type) || isa::is_bits(type)) && type != Type::kB128; }

/// Applies `+ offset` or `[index]`.
void add_offset(const Context& context, const Scalar& written, Value& value) {
  value.bits = written.constant ? written.constant->bits : 0;
  if (!written.subscripted) return;
  if (value.kind != Kind::kVariable || !value.variable->is_array) {
    throw SourceError{written.text, fmt::format("'{}' is not an array", written.name),
                      fmt::format("an address is written [{}+offset]", written.name)};
  }
  value.bits *= value.variable->element_size;
  if (written.index.empty()) return;
  Scalar index;
  index.text = index.name = written.index;
  const Value subscript = resolve_scalar(context, index);
  if (subscript.kind != Kind::kRegister || !can_hold_address(subscript.reg->type)) {
    throw SourceError{written.index, "a subscript must be an integer register"};
  }
  value.reg = subscript.reg;
}

class OperandChecker {
 public:
  OperandChecker(const Context& context, const isa::Mnemonic& mnemonic, const OperandForm& form,
                 const syntax::Operand& written)
      : context_(context), mnemonic_(mnemonic), form_(form), written_(written) {
    operand_.form = &form;
  }

  Operand check() && {
    if (form_.kind == OperandForm::Kind::kAddress) {
      address();
    } else {
      operand_.type = mnemonic_.type_of(form_);
      data();
      paired_predicate();
    }
    return std::move(operand_);
  }

 private:
  const Scalar& first() const { return written_.elements.front(); }
  bool has_selectors() const { return (form_.traits & kSelectors) != 0; }

  void data() {
    if (written_.kind == WrittenKind::kAddress) {
      throw SourceError{written_.text, fmt::format("this operand of '{}' cannot be in memory", mnemonic_.first_word()),
                        operand_.is_destination()
                            ? "operands must be registers: compute into a register, then store it with st"
                            : "operands must be registers or constants: load the value with ld first"};
    }
    const std::optional<uint32_t> count = mnemonic_.count_of(form_);
    const bool braced = written_.kind == WrittenKind::kVector;
    const bool names_vector = !braced && !first().name.empty() && !first().is_sink() && !has_selectors() &&
                              (count != 0 || form_.has(OperandForm::kPacked)) && resolve(context_, first()).size() > 1;
    if (braced || names_vector) return vector(count);
    if (count == 0 || (first().is_sink() && form_.has(OperandForm::kSink))) {
      operand_.values.push_back(scalar(first()));
    } else if (count && first().name.empty() && mnemonic_.is(Opcode::kMov)) {
      operand_.values.assign(*count, scalar(first()));
    } else {
      throw SourceError{written_.text, fmt::format("expected a vector{}", count ? fmt::format(" of {}", *count) : ""),
                        "write the registers in braces: {a, b}"};
    }
  }

  void vector(std::optional<uint32_t> count) {
    const bool braced = written_.kind == WrittenKind::kVector;
    if (!braced) operand_.values = resolve(context_, first());
    const size_t size = braced ? written_.elements.size() : operand_.values.size();
    if (form_.has(OperandForm::kPacked)) {
      const size_t bits = isa::bits_of(operand_.type) / size;
      if ((size != 1 && size != 2 && size != 4) || bits < 8) {
        throw SourceError{written_.text,
                          fmt::format("a .{} does not split into {} parts", isa::name_of(operand_.type), size)};
      }
      operand_.type = isa::type_with(isa::TypeKind::kBits, static_cast<uint32_t>(bits));
    } else if (count == 0 && (size != 1 || form_.count.empty())) {
      throw SourceError{written_.text, "this operand is a scalar, not a vector",
                        form_.count == "vec" ? fmt::format("add .v{} to the instruction", size) : ""};
    } else if (count && *count != 0 && size != *count) {
      throw SourceError{written_.text, fmt::format("expected {} elements, not {}", *count, size)};
    }
    if (braced) {
      operand_.values = elements(written_.elements);
    } else {
      for (const Value& value : operand_.values) check_value(first(), value, false);
      // ptxas lets an offset pass, but the GPU then reads garbage.
      if (first().sign != 0 || first().subscripted || first().constant)
        throw SourceError{written_.text, "expected the vector's name alone"};
    }
  }

  std::vector<Value> elements(const std::vector<Scalar>& written) {
    std::vector<Value> values;
    values.reserve(written.size());
    std::optional<Type> common;
    for (const Scalar& element : written) {
      const Value& value = values.emplace_back(scalar(element, true));
      if (value.kind != Kind::kRegister) continue;
      const Type type = value.reg->type;
      // A texture array's coordinates begin with an integer index.
      if (common && !register_fits(type, *common, false) && operand_.space != Space::kOpaque) {
        throw SourceError{element.text, "the registers of a vector must have the same type"};
      }
      if (!common || !isa::is_bits(type)) common = type;
    }
    // Beside .f32 registers a float constant is an .f32, whatever the instruction's type.
    for (size_t i = 0; i < values.size() && common == Type::kF32; ++i) {
      if (written[i].name.empty())
        values[i].bits = operand_bits(written[i].constant.value(), Type::kF32).value_or(values[i].bits);
    }
    const auto component = std::ranges::find_if(written, [](const Scalar& each) { return !each.suffix.empty(); });
    if (component != written.end() && std::ranges::count(values, Kind::kConstant, &Value::kind) > 0) {
      throw SourceError{component->text, "a vector with a constant in it cannot hold a component",
                        "copy it to a register first"};
    }
    if (std::ranges::all_of(written, &Scalar::is_sink)) {
      throw SourceError{written_.text, "at least one element must be a register"};
    }
    return values;
  }

  Value scalar(const Scalar& written, bool in_braces = false) {
    if (written.is_sink()) {
      const bool may_sink = operand_.is_destination() || mnemonic_.is(Opcode::kSt);
      if (may_sink && (in_braces || form_.has(OperandForm::kSink)) && written.text == "_") return {};
      throw SourceError{written.text, "'_' is not allowed here"};
    }
    if (form_.has(OperandForm::kRegister) && written.constant)
      throw SourceError{written.text, "this operand must be a register, and nothing more"};
    if (written.name.empty()) return constant(written, in_braces);
    if (form_.has(OperandForm::kConstant)) throw SourceError{written.text, "this operand must be a constant"};

    Value value = resolve_scalar(context_, written, has_selectors());
    check_value(written, value, in_braces);
    add_offset(context_, written, value);
    if (written.constant &&
        (operand_.is_destination() || in_braces || !written.suffix.empty() || !can_hold_address(operand_.type))) {
      throw SourceError{written.text, "an offset is not allowed here"};
    }
    if (written.sign != 0) {
      const bool allowed = written.sign == '!' ? operand_.type == Type::kPred : form_.has(OperandForm::kNegatable);
      if (!allowed || operand_.is_destination()) {
        throw SourceError{written.text, fmt::format("this operand cannot take '{}'", written.sign),
                          written.sign == '-' ? "negate it with neg first" : ""};
      }
      value.negated = true;
    }
    if (has_selectors()) selector(written);
    return value;
  }

  Value constant(const Scalar& written, bool in_braces) const {
    if (operand_.is_destination()) throw SourceError{written.text, "the destination must be a register"};
    const syntax::Constant given = written.constant.value();
    const auto bits = (in_braces ? element_bits : operand_bits)(given, operand_.type);
    if (!bits) throw constant_mismatch(written.text, given, operand_.type);
    if (const auto& range = form_.range) {
      const auto value = static_cast<int64_t>(given.bits);
      if (value < range->least || value > range->most || (value - range->least) % range->step != 0) {
        throw SourceError{written.text,
                          fmt::format("the {} must be from {} to {}{}", form_.name, range->least, range->most,
                                      range->step > 1 ? fmt::format(", in steps of {}", range->step) : "")};
      }
    }
    const bool is_f32_literal = given.kind == syntax::Constant::Kind::kF32 && operand_.type == Type::kF64;
    return {.kind = Kind::kConstant, .is_f32_literal = is_f32_literal, .bits = *bits};
  }

  void check_value(const Scalar& written, const Value& value, bool in_braces) const {
    if (value.kind == Kind::kRegister) return check_register(written, value.reg->type, in_braces);
    if (operand_.is_destination()) {
      throw SourceError{written.text,
                        fmt::format("'{}' cannot be written; the destination must be a register", written.name),
                        value.kind == Kind::kVariable ? fmt::format("store to it with st: [{}]", written.name) : ""};
    }
    if (value.kind == Kind::kSpecial) return check_special(written, *value.special, in_braces);
    if (!(form_.has(OperandForm::kSymbol) || written.constant) || !can_hold_address(operand_.type)) {
      throw SourceError{written.text, fmt::format("'{}' is not a register", written.name),
                        fmt::format("load its value with ld from [{}], or take its address with {}", written.name,
                                    mnemonic_.is(Opcode::kMov) ? "mov.u64" : "mov")};
    }
    if (value.kind == Kind::kFunction && written.constant)
      throw SourceError{written.text, "a function's address takes no offset"};
    if (value.kind == Kind::kFunction) return;
    const Variable& variable = *value.variable;
    if (variable.space == Space::kParam && variable.role == Variable::Role::kOrdinary) {
      throw SourceError{written.text, "a call's .param has no address"};
    }
    if (mnemonic_.space() != Space::kGeneric && mnemonic_.space() != variable.space) wrong_space(written, variable);
  }

  void check_register(const Scalar& written, Type declared, bool in_braces) const {
    // ptxas forgets the signedness of a vector's elements, and so takes them for bits.
    const Type seen = in_braces && isa::is_integer(declared)
                          ? isa::type_with(isa::TypeKind::kBits, isa::bits_of(declared))
                          : declared;
    if (register_fits(seen, operand_.type, form_.has(OperandForm::kWider))) return;
    if (form_.has(OperandForm::kAnyWidth) && register_fits(declared, Type::kU32, false)) return;
    throw register_mismatch(written.text, declared, operand_.type, mnemonic_.first_word());
  }

  void check_special(const Scalar& written, const isa::SpecialRegister& special, bool in_braces) const {
    if (!form_.has(OperandForm::kSpecial) && !in_braces) {
      throw SourceError{written.text, fmt::format("'{}' cannot read a special register", mnemonic_.first_word()),
                        fmt::format("copy it first: mov.{} r, {};", isa::name_of(special.type), written.text)};
    }
    if (!register_fits(special.type, operand_.type, special.readable_narrower || form_.has(OperandForm::kWider))) {
      throw register_mismatch(written.text, special.type, operand_.type, mnemonic_.first_word());
    }
  }

  void selector(const Scalar& written) {
    operand_.selector = written.suffix;
    const uint32_t lanes = form_.has(OperandForm::kPart) ? 1 : form_.has(OperandForm::kHalves) ? 2 : 4;
    if (!written.suffix.empty() && !isa::is_video_selector(written.suffix, lanes, operand_.is_destination())) {
      throw SourceError{written.suffix, fmt::format("'.{}' is not a selector for this operand", written.suffix)};
    }
  }

  void paired_predicate() {
    if (written_.extra.empty()) {
      if (form_.has(OperandForm::kPair)) throw SourceError{written_.text, "expected a register and a predicate: d|p"};
      return;
    }
    const Scalar& written = written_.extra.front();
    if (!form_.has(OperandForm::kPair) && !form_.has(OperandForm::kMayPair)) {
      throw SourceError{written.text, fmt::format("'{}' has no second result here", mnemonic_.text())};
    }
    if (written.is_sink() && first().is_sink()) throw SourceError{written_.text, "one result must be a register"};
    operand_.predicate = written.is_sink() ? Value() : check_guard(context_, written);
  }

  [[noreturn]] void wrong_space(const Scalar& written, const Variable& variable) const {
    throw SourceError{written.text,
                      fmt::format("'{}' is in .{}, which '{}' does not address", written.name,
                                  isa::name_of(variable.space), mnemonic_.text()),
                      fmt::format("name the space: {}.{}", mnemonic_.first_word(), isa::name_of(variable.space))};
  }

  void address() {
    operand_.space = mnemonic_.space_of(form_);
    operand_.type = form_.type.empty() ? Type::kU64 : mnemonic_.type_of(form_);
    const bool is_part = form_.brackets != OperandForm::Brackets::kNone;
    const bool is_element = !is_part && written_.kind == WrittenKind::kScalar && first().subscripted;
    if (written_.kind != WrittenKind::kAddress && !is_element && !is_part) {
      throw SourceError{written_.text, "expected an address", fmt::format("put it in brackets: [{}]", written_.text)};
    }
    if (!written_.suffix.empty()) {
      if (written_.suffix != ".unified") throw SourceError{written_.suffix, "expected .unified"};
      context_.require("8.0/90", written_.suffix, written_.suffix);
    }
    if (first().subscripted && !is_element) throw SourceError{first().text, "a subscript takes no brackets around it"};
    operand_.values.push_back(base(first()));
    coordinates();
  }

  Value base(const Scalar& written) const {
    if (written.sign != 0 || written.is_sink() || !written.suffix.empty()) {
      throw SourceError{written.text, "an address is a scalar register or a variable, plus at most a constant"};
    }
    if (written.name.empty()) {
      if (operand_.space == Space::kLocal && written.constant.value().is_integer()) {
        return {.kind = Kind::kConstant, .bits = written.constant.value().bits};
      }
      throw SourceError{written.text, "only .local takes a constant as an address"};
    }
    Value value = resolve_scalar(context_, written);
    if (value.kind == Kind::kVariable) {
      const Space space = value.variable->space;
      const bool has_window = space == Space::kGlobal || space == Space::kShared || space == Space::kLocal;
      if (space != operand_.space && (operand_.space != Space::kGeneric || !has_window))
        wrong_space(written, *value.variable);
    } else if (value.kind != Kind::kRegister || !can_hold_address(value.reg->type)) {
      throw SourceError{written.text, fmt::format("'{}' cannot hold an address", written.name),
                        "use a .u64 or .b64 register"};
    }
    add_offset(context_, written, value);
    return value;
  }

  /// With no braces: a constant, a register, or a vector register.
  std::vector<Value> bare_coordinates(const Scalar& written) {
    if (written.name.empty()) return {scalar(written)};
    std::vector<Value> values = resolve(context_, written);
    if (written.text != written.name || values.front().kind != Kind::kRegister)
      throw SourceError{written.text, "a coordinate is a register or a constant, and nothing more"};
    for (const Value& value : values) check_value(written, value, values.size() > 1);
    return values;
  }

  /// What follows the base of a texture, surface or tensor address.
  void coordinates() {
    const std::optional<uint32_t> count = mnemonic_.count_of(form_);
    std::vector<Scalar> rest(written_.elements.begin() + 1, written_.elements.end());
    if (count == 0) {
      if (rest.empty() && written_.extra.empty()) return;
      throw SourceError{written_.text, "an address is one register or variable, plus at most a constant"};
    }
    if (std::ranges::count(written_.parts, WrittenKind::kVector, &syntax::Operand::kind) > 1)
      throw SourceError{written_.text, "this address holds at most one vector"};
    std::vector<Value> found;
    if (!written_.extra.empty()) {
      found = elements(written_.extra);
    } else if (!rest.empty() && !count) {
      found = bare_coordinates(rest.back());
      rest.pop_back();
    }
    if (found.empty() || found.size() != count.value_or(found.size()) || rest.size() > (count ? 0 : 1)) {
      throw SourceError{written_.text, fmt::format("expected {}coordinates after the {}",
                                                   count ? fmt::format("{} ", *count) : "", form_.name)};
    }
    for (const Scalar& sampler : rest) operand_.values.push_back(base(sampler));
    operand_.values.insert(operand_.values.end(), found.begin(), found.end());
  }

  const Context& context_;
  const isa::Mnemonic& mnemonic_;
  const OperandForm& form_;
  const syntax::Operand& written_;
  Operand operand_;
};

}  // namespace

Operand check_operand(const Context& context, const isa::Mnemonic& mnemonic, const OperandForm& form,
                      const syntax::Operand& written) {
  return OperandChecker(context, mnemonic, form, written).check();
}

Value check_guard(const Context& context, const Scalar& written) {
  Value value = resolve_scalar(context, written);
  if (value.kind != Kind::kRegister || value.reg->type != Type::kPred) {
    throw SourceError{written.text, fmt::format("'{}' is not a predicate register", written.name)};
  }
  value.negated = written.sign == '!';
  return value;
}

}  // namespace ptxrun::ir
