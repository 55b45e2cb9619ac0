// Values that are written with one width and read with another.
#include <fmt/format.h>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "fuzz/generate/private_memory.h"

namespace ptxrun::fuzz {

// The float is taken out of the wide register again, so that only the extension is seen as bits.
void write_wide_conversion(Builder& b) {
  static const Forms forms({Opcode::kCvt}, [](const Mnemonic& each) {
    return isa::is_float(each.type()) && each.type() != Type::kF64 && takes_odd_operands(each) &&
           each.form().operands.front().has(isa::OperandForm::kWider);
  });
  const Mnemonic mnemonic = b.program.pick(forms);
  const Type narrow = bits_type(mnemonic.type());
  const Type wide = narrow == Type::kB16 ? Type::kB32 : Type::kB64;
  const std::string whole = b.temporary(wide);
  write_instruction(b, mnemonic, {{"d", whole}});
  b.emit(typed("mov", wide), {braced({b.result(mnemonic.type()), b.result(narrow)}), whole});
}

// Accesses at constant offsets in a few bytes. The compiler forwards stores to loads, merges neighbours, and keeps a
// local variable in registers.
void write_forwarding(Builder& b) {
  const Space space =
      b.is_kernel() ? b.random.pick({Space::kLocal, Space::kLocal, Space::kShared, Space::kGlobal}) : Space::kLocal;
  const std::string base = space == Space::kLocal ? b.program.new_name("bytes") : private_memory(b, space);
  if (space == Space::kLocal) {
    b.declare(fmt::format(".local .align 16 .b8 {}[{}]", base, kWidestAccess));
    b.emit("st.local.v2.b64", {address(base), b.source_vector(Type::kB64, 2)});
  }
  const uint32_t span = b.random.pick({4U, 8U, kWidestAccess});
  for (uint32_t left = b.random.between(2, 5); left-- > 0;) {
    using enum Type;
    const Type type = b.random.pick({kB8, kS8, kU8, kB16, kS16, kU16, kB32, kS32, kU32, kF32, kB64, kF64});
    const uint32_t count = std::min(b.random.pick({1U, 1U, 1U, 2U, 4U}), kWidestAccess / isa::bytes_of(type));
    const uint32_t size = count * isa::bytes_of(type);
    const char* const opcode = left == 0 || b.random.percent(40) ? "ld" : "st";
    const std::string text = typed(fmt::format("{}.{}{}", opcode, isa::name_of(space), vector_suffix(count)), type);
    const std::string location = address(base, int64_t{size} * b.random.below(std::max(span / size, 1U)));
    write_guardable(b, b.program.mnemonic(text).value(), {{"a", location}});
    b.end_statement();
  }
}

}  // namespace ptxrun::fuzz
