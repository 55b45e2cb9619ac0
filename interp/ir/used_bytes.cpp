// A demanded-bits analysis that errs toward "used": a bit counts as unused only if every reader of its register, on any
// path, is known to ignore it.
#include "interp/ir/used_bytes.h"

#include <algorithm>
#include <optional>

#include "support/bytes.h"

namespace ptxrun::ir {
namespace {

constexpr uint64_t kAllBits = ~uint64_t{0};
/// A value that passes through more instructions than this is taken to be used whole.
constexpr uint32_t kLongestChain = 6;

std::optional<uint64_t> constant_operand(const Instruction& instruction, size_t index) {
  const Value& value = instruction.operands[index].values.front();
  return value.kind == Value::Kind::kConstant ? std::optional(value.bits) : std::nullopt;
}

bool is_operand(const Instruction& instruction, size_t index, const Register& reg) {
  return instruction.operands[index].values.front().reg == &reg;
}

/// The bits of a value `width` bits wide that a use of `used` needs, once its sign has been extended.
uint64_t before_extension(uint64_t used, uint32_t width, bool is_signed) {
  const bool needs_sign = is_signed && (used & ~low_bits(width)) != 0;
  return (used & low_bits(width)) | (needs_sign ? uint64_t{1} << (width - 1) : 0);
}

/// For `shr` and `bfe`, which take `length` bits from `position` on.
uint64_t before_extraction(uint64_t used, Type type, uint64_t position, uint64_t length) {
  const uint32_t width = isa::bits_of(type);
  if (position >= width || length == 0) return kAllBits;
  const auto taken = static_cast<uint32_t>(std::min(length, width - position));
  return before_extension(used & low_bits(width), taken, isa::is_signed(type)) << position;
}

uint64_t before_permutation(const Instruction& prmt, const Register& reg, uint64_t used, uint64_t selectors) {
  uint64_t needed = 0;
  for (uint32_t byte = 0; byte < 4; ++byte) {
    const uint64_t chosen = selectors >> 4 * byte & 7;
    if ((used >> 8 * byte & 0xFF) != 0 && is_operand(prmt, 1 + chosen / 4, reg))
      needed |= uint64_t{0xFF} << 8 * (chosen % 4);
  }
  return needed;
}

}  // namespace

UsedBytes::UsedBytes(const Function& function)
    : readers_(function.registers.size()), is_result_(function.registers.size()) {
  for (const Instruction& instruction : function.body) {
    for_each_value(instruction, [&](const Value& value, bool is_written) {
      if (!is_written && value.reg != nullptr && !value.reg->module_scope)
        readers_[value.reg->index].push_back(&instruction);
    });
  }
  for (const Parameter& result : function.signature.results) {
    for (const Register* reg : result.registers) is_result_[reg->index] = true;
  }
}

uint32_t UsedBytes::of(const Instruction& load) const {
  const Type type = load.mnemonic->type();
  const uint32_t size = isa::bytes_of(type);
  uint32_t bytes = 0;
  uint32_t position = 0;
  for (const Value& element : load.operands.front().values) {
    const uint64_t used = element.reg != nullptr ? used_bits(*element.reg, 0) : 0;
    const bool is_widest = size > sizeof used;
    const uint64_t needed = is_widest ? used : before_extension(used, 8 * size, isa::is_signed(type));
    for (uint32_t byte = 0; byte < size; ++byte, ++position)
      bytes |= (is_widest ? needed : needed >> 8 * byte & 0xFF) != 0 ? 1U << position : 0;
  }
  return bytes;
}

bool UsedBytes::is_compared_by_swap(const Instruction& load) const {
  std::vector<const Register*> copies = {load.operands.front().values.front().reg};
  for (size_t i = 0; i < copies.size(); ++i) {
    const Register* const reg = copies[i];
    if (reg == nullptr || reg->module_scope) continue;
    for (const Instruction* reader : readers_[reg->index]) {
      if (reader->has(Effect::kCompareAndSwap) && reader->operand("b")->values.front().reg == reg) return true;
      // The expected word may be the loaded one with a field replaced.
      if (!reader->is(Opcode::kMov, Opcode::kAnd, Opcode::kOr)) continue;
      const Register* const copy = reader->operands.front().values.front().reg;
      if (std::ranges::count(copies, copy) == 0) copies.push_back(copy);
    }
  }
  return false;
}

uint64_t UsedBytes::used_bits(const Register& reg, uint32_t depth) const {
  if (reg.module_scope || is_result_[reg.index]) return kAllBits;
  const std::vector<const Instruction*>& readers = readers_[reg.index];
  const uint32_t width = isa::bits_of(reg.type);
  if (depth == kLongestChain || width > 64) return readers.empty() ? 0 : kAllBits;
  uint64_t used = 0;
  for (const Instruction* reader : readers) {
    used |= bits_used_by(*reader, reg, depth) & low_bits(width);
    if (used == low_bits(width)) break;
  }
  return used;
}

uint64_t UsedBytes::bits_used_by(const Instruction& reader, const Register& reg, uint32_t depth) const {
  using enum Modifier;
  if (reader.mnemonic->types().empty() || reg.type == Type::kPred) return kAllBits;
  const isa::Mnemonic& mnemonic = *reader.mnemonic;
  const Type type = mnemonic.type();
  if (isa::bits_of(type) > 64) return kAllBits;
  const auto result = [&](size_t element = 0) {
    const Register* const written = reader.operands.front().values[element].reg;
    return written != nullptr ? used_bits(*written, depth + 1) : 0;
  };
  if (reader.is(Opcode::kSt))
    return reader.operand("a")->values.front().reg == &reg ? kAllBits : low_bits(isa::bits_of(type));
  if (reader.is(Opcode::kMov)) {
    const Operand& to = reader.operands[0];
    const Operand& from = reader.operands[1];
    uint64_t used = 0;
    for (uint32_t i = 0; i < from.values.size(); ++i) {
      if (from.values[i].reg != &reg) continue;
      if (from.values[i].kind != Value::Kind::kRegister || from.values[i].bits != 0) return kAllBits;
      if (to.values.size() <= from.values.size()) {
        used |= to.values.size() == from.values.size() ? result(i) : result() >> i * isa::bits_of(from.type);
        continue;
      }
      for (uint32_t part = 0; part < to.values.size(); ++part) used |= result(part) << part * isa::bits_of(to.type);
    }
    return used;
  }
  if (reader.is(Opcode::kCvt) && reader.operands.size() == 2 && mnemonic.types().size() == 2) {
    const Type from = mnemonic.type(1);
    if (!isa::is_integer(type) || !isa::is_integer(from) || mnemonic.has(Modifier::kSat))
      return low_bits(isa::bits_of(from));
    return before_extension(before_extension(result(), isa::bits_of(type), isa::is_signed(type)), isa::bits_of(from),
                            isa::is_signed(from));
  }
  if (reader.is(Opcode::kAnd))
    return result() & constant_operand(reader, is_operand(reader, 1, reg) ? 2 : 1).value_or(kAllBits);
  if (reader.is(Opcode::kOr, Opcode::kXor, Opcode::kNot, Opcode::kSelp)) return result();
  if (reader.is(Opcode::kShl, Opcode::kShr)) {
    const auto distance = constant_operand(reader, 2);
    if (!distance || *distance >= isa::bits_of(type)) return kAllBits;
    return reader.is(Opcode::kShl) ? result() >> *distance : before_extraction(result(), type, *distance, kAllBits);
  }
  if (reader.is(Opcode::kBfe)) {
    const auto position = constant_operand(reader, 2);
    const auto length = constant_operand(reader, 3);
    return position && length ? before_extraction(result(), type, *position & 0xFF, *length & 0xFF) : kAllBits;
  }
  if (reader.is(Opcode::kPrmt) && !mnemonic.has(kF4e, kB4e, kRc8, kEcl, kEcr, kRc16)) {
    if (const auto selectors = constant_operand(reader, 3))
      return before_permutation(reader, reg, result(), *selectors);
  }
  return kAllBits;
}

}  // namespace ptxrun::ir
