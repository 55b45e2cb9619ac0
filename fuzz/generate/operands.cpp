// The builder's choice of operands. Every source has a defined value, and the bits of a computed NaN are never seen.
#include <fmt/format.h>

#include <algorithm>

#include "fuzz/generate/builder.h"
#include "fuzz/generate/spellings.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

Type value_type(Type type) {
  return type == Type::kTf32 ? Type::kF32 : isa::element_format_of(type) ? type : bits_type(type);
}

bool has_literals(Type type) {
  return type == Type::kF32 || type == Type::kF64 || isa::is_integer(type) ||
         (isa::is_bits(type) && type != Type::kB128);
}

bool fits_a_vector_register(Type type, uint32_t count) {
  return (count == 2 || count == 4) && isa::bits_of(type) >= 16 && count * isa::bits_of(type) <= 128;
}

}  // namespace

std::string Builder::source(Type type, FloatUse use) {
  const uint32_t rate = type == Type::kPred ? mix.constant_operands / 8 : mix.constant_operands;
  return random.percent(rate) ? constant(type) : source_register(type, use);
}

std::string Builder::source_register(Type type, FloatUse use) {
  const auto suits = [&](const Value& value) {
    return value.type == bits_type(type) || value.type == value_type(type);
  };
  if (values_.empty() || random.percent(mix.fresh_operands)) return fresh(type);
  if (!values_.back().is_read && !suits(values_.back()) && random.percent(20))
    return read(values_.size() - 1, type, use);
  if (const auto index = choose(suits)) return read(*index, type, use);
  return type != Type::kPred && is_kernel_ && random.percent(60) ? fresh(type)
                                                                 : read(random.below(values_.size()), type, use);
}

std::string Builder::source_vector(Type type, uint32_t count, bool may_be_register) {
  if (count == 1) return source_register(type);
  Operands elements;
  for (uint32_t i = 0; i < count; ++i) elements.push_back(i > 0 && count <= 4 ? source(type) : source_register(type));
  if (!may_be_register || !fits_a_vector_register(type, count) || !random.percent(mix.vector_registers))
    return braced(elements);
  std::string vector = temporary(type, count);
  emit(typed("mov" + vector_suffix(count), bits_type(type)), {vector, braced(elements)});
  return vector;
}

std::string Builder::constant(Type type) {
  if (type == Type::kPred) return compute("mov.pred", type, {std::to_string(random.below(2))});
  if (type == Type::kB128) return compute("mov.b128", type, {braced({fresh(Type::kB64), constant(Type::kB64)})});
  const uint64_t bits = program.numbers.constant(type);
  if (has_literals(type) && !isa::is_float(type) && random.percent(mix.odd_operands))
    return random.percent(25) ? integer_expression(random, random.between(1, 2))
                              : integer_spelling(random, bits, isa::bits_of(type));
  if (has_literals(type)) return literal(type, bits);
  return compute(typed("mov", bits_type(type)), bits_type(type), {literal(bits_type(type), bits)});
}

std::string Builder::odd_source(Type type, FloatUse use) {
  if (type == Type::kPred)
    return random.pick({"0", "1", "2", "-1", mix.provokes_known_bugs ? "0x100000000" : "0x10000"});
  if (isa::is_float(type) && has_literals(type) && random.percent(50))
    return float_spelling(random, type, program.numbers.constant(type));
  std::string value = source_register(type, use);
  if (!isa::is_fundamental(type) || type == Type::kB128) return value;
  const uint32_t bits = isa::bits_of(type);
  const Type integer = isa::type_with(random.pick({isa::TypeKind::kSigned, isa::TypeKind::kUnsigned}), bits);
  const Type real = bits == 16 ? Type::kF16 : bits == 32 ? Type::kF32 : Type::kF64;
  std::string copy = typed_register(isa::is_float(type)                        ? type
                                    : isa::is_bits(type) && random.percent(40) ? real
                                                                               : integer);
  emit(typed("mov", bits_type(type)), {copy, value});
  return copy;
}

std::string Builder::special_register(bool is_short) {
  if (is_short || !program.meets("/20") || random.percent(50))
    return random.pick({"%tid.x", "%tid.x", "%tid.x", "%tid.y", "%ntid.x", "%ntid.z", "%ctaid.x", "%nctaid.x"});
  if (program.meets("7.8/90") && random.percent(10))
    return random.pick({"%cluster_ctarank", "%cluster_nctarank", "%clusterid.x", "%nclusterid.x", "%cluster_nctaid.x"});
  return random.pick({"%laneid", "%laneid", "%lanemask_lt", "%lanemask_le", "%lanemask_ge", "%lanemask_eq"});
}

std::string Builder::masked(uint32_t mask) {
  if (random.percent(std::min(2 * mix.constant_operands, 80U)))
    return std::to_string(program.numbers.constant(Type::kU32) & mask);
  return compute("and.b32", Type::kB32, {source_register(Type::kB32), std::to_string(mask)});
}

std::string Builder::condition() {
  const std::string name = source_register(Type::kPred);
  return random.percent(30) ? '!' + name : name;
}

std::string Builder::maybe_guard() { return random.percent(mix.guards) ? '@' + condition() + ' ' : ""; }

std::string Builder::load_input(Type type, bool is_uniform) {
  const Type bits = bits_type(type);
  if (is_uniform && isa::bits_of(type) <= 64 && random.percent(50)) {
    const std::string argument =
        fmt::format("{}:{:#x}", isa::name_of(bits), static_cast<uint64_t>(program.numbers.input(type)));
    return compute(typed("ld.param", bits), bits, {address(program.add_parameter(typed("", bits), argument))});
  }
  const std::string base = is_uniform ? input_buffer() : own_input();
  return compute(typed("ld.global", bits), bits, {address(base, program.add_input(type))});
}

std::string Builder::fresh(Type type) {
  std::string name;
  if (is_kernel_ && type != Type::kPred && !random.percent(4)) {
    name = load_input(type, random.percent(mix.uniform_inputs));
  } else if (is_kernel_ && type == Type::kPred) {
    name = convert(fresh(Type::kU32), Type::kB32, type);
  } else {
    name = convert(compute("mov.u32", Type::kB32, {special_register()}), Type::kB32, bits_type(type));
  }
  values_.push_back({name, bits_type(type), false, true});
  return name;
}

bool Builder::can_chain(Type type) const {
  return !values_.empty() && !values_.back().is_read && values_.back().type == value_type(type);
}

// Unread values come first, to make chains; then recent ones, to make diamonds.
std::optional<size_t> Builder::choose(const std::function<bool(const Value&)>& suits) {
  std::vector<size_t> suitable;
  for (size_t i = values_.size(); i-- > 0;) {
    if (!suits(values_[i])) continue;
    if (!values_[i].is_read && random.percent(65)) return i;
    suitable.push_back(i);
  }
  if (suitable.empty()) return std::nullopt;
  return suitable[random.below(1 + random.below(suitable.size()))];
}

std::string Builder::read(size_t index, Type type, FloatUse use) {
  values_[index].is_read = true;
  Value value = values_[index];
  if (contains(value.name, ".") && !allows_components)
    value.name = compute(typed("mov", bits_type(value.type)), value.type, {value.name});
  if (use == FloatUse::kNumber && value.type == type) return value.name;
  return convert(canonicalize(value.name, value.type), bits_type(value.type), bits_type(type));
}

std::string Builder::canonicalize(const std::string& name, Type type) {
  if (!isa::element_format_of(type)) return name;
  const Type bits = bits_type(type);
  if (type == Type::kF64)
    return compute("selp.b64", bits, {"-1", name, compute("setp.nan.f64", Type::kPred, {name, name})});
  // Old targets cannot compare halves. The magnitude of a NaN carries into the sign, which is then spread.
  const bool is_bfloat = isa::element_format_of(type) == numerics::kBf16;
  if (type != Type::kF32 && !program.meets(is_bfloat ? "7.8/90" : "6.5/53")) {
    const bool is_pair = bits == Type::kB32;
    const uint32_t each_half = is_pair ? 0x10001 : 1;
    const std::string magnitudes =
        compute(typed("and", bits), bits, {name, literal(bits, uint64_t{0x7FFF} * each_half)});
    const std::string carries = compute(is_pair ? "add.u32" : "add.u16", bits,
                                        {magnitudes, literal(bits, uint64_t{is_bfloat ? 0x7FU : 0x3FFU} * each_half)});
    const std::string signs =
        is_pair ? compute("prmt.b32", bits, {carries, "0", "0xBB99"}) : compute("shr.s16", bits, {carries, "15"});
    return compute(typed("or", bits), bits, {name, signs});
  }
  const std::string ones = compute(typed(bits == Type::kB16 ? "set.nan.u16" : "set.nan.u32", type), bits, {name, name});
  return compute(typed("or", bits), bits, {name, ones});
}

std::string Builder::convert(const std::string& name, Type from, Type to) {
  if (from == to) return name;
  if (from == Type::kB128 || (from == Type::kB64 && to == Type::kB32 && random.percent(70))) {
    const Type half = from == Type::kB128 ? Type::kB64 : Type::kB32;
    const Operands halves = {temporary(half), temporary(half)};
    emit(typed("mov", from), {braced(halves), name});
    return convert(compute(typed("xor", half), half, halves), half, to);
  }
  if (to == Type::kB128) {
    const std::string half = convert(name, from, Type::kB64);
    return compute("mov.b128", to, {braced({half, compute("not.b64", Type::kB64, {half})})});
  }
  if ((from == Type::kB8 && to == Type::kPred) || (from == Type::kPred && to == Type::kB8))
    return convert(convert(name, from, Type::kB16), Type::kB16, to);
  if (from == Type::kPred) return compute(typed("selp", to), to, {constant(to), constant(to), name});
  const auto kind = random.pick({isa::TypeKind::kSigned, isa::TypeKind::kUnsigned});
  const Type integer = isa::type_with(kind, isa::bits_of(from));
  if (to != Type::kPred)
    return compute(typed(typed("cvt", isa::type_with(kind, isa::bits_of(to))), integer), to, {name});
  const std::string test = random.pick({"setp.lt", "setp.le", "setp.gt", "setp.ge", "setp.eq", "setp.ne"});
  return compute(typed(test, integer), to, {name, constant(integer)});
}

std::optional<std::string> Builder::free_variable(Type type) {
  const auto index = choose([&](const Value& value) {
    return value.is_variable && value.type == value_type(type) && std::ranges::count(written_, value.name) == 0 &&
           (allows_components || !contains(value.name, "."));
  });
  if (!index) return std::nullopt;
  values_[*index].is_read = false;
  return written_.emplace_back(values_[*index].name);
}

std::string Builder::result(Type type) {
  if (random.percent(depth_ > 0 ? 45 : 8)) {
    if (auto name = free_variable(type)) return *name;
  }
  std::string name = temporary(value_type(type));
  results_.push_back({name, value_type(type), random.percent(4)});
  return name;
}

std::string Builder::result_vector(Type type, uint32_t count) {
  if (count == 1) return result(type);
  if (fits_a_vector_register(type, count) && random.percent(mix.vector_registers)) {
    std::string vector = temporary(type, count);
    for (uint32_t i = 0; i < count; ++i)
      results_.push_back({fmt::format("{}.{}", vector, "xyzw"[i]), value_type(type), random.percent(20)});
    return vector;
  }
  Operands elements(count);
  for (std::string& element : elements) element = result(type);
  return braced(elements);
}

std::string Builder::variable(Type type) {
  if (random.percent(60)) {
    if (auto name = free_variable(type)) return *name;
  }
  const Type held = bits_type(type);
  const std::string first = held == Type::kB8 ? source_register(held) : source(type, FloatUse::kNumber);
  std::string name = compute(held == Type::kB8 ? "cvt.u8.u8" : typed("mov", held), held, {first});
  values_.push_back({name, value_type(type), true});
  return written_.emplace_back(name);
}

void Builder::offer(std::string name, Type type) { results_.push_back({std::move(name), value_type(type)}); }

}  // namespace ptxrun::fuzz
