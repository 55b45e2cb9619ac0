// Variables with initializers, every way to name their addresses, and special registers as vectors.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "fuzz/generate/private_memory.h"
#include "fuzz/generate/spellings.h"

namespace ptxrun::fuzz {
namespace {

constexpr uint32_t kTableBytes = 32;

/// An array at module scope that is only read, so the compiler may fold loads from it.
class Table {
 public:
  explicit Table(Builder& b)
      : b_(b),
        random_(b.random),
        name_(b.program.new_name("table")),
        space_(random_.pick({"const", "global"})),
        type_(random_.pick({Type::kB8, Type::kS8, Type::kU16, Type::kS16, Type::kB32, Type::kS32, Type::kF32,
                            Type::kU64, Type::kF64})),
        index_unit_(isa::bytes_of(type_)) {
    const uint32_t count = kTableBytes / isa::bytes_of(type_);
    const bool is_flat = random_.percent(70);
    const bool is_vector = !is_flat && random_.percent(50);
    std::string rest;
    if (is_flat) {
      const uint32_t given = random_.percent(70) ? count : random_.between(1, count);
      const std::string length = given == count && random_.percent(50) ? "" : std::to_string(count);
      rest = fmt::format("[{}] = {}", length, values(given));
    } else {
      Operands rows(count / 2);
      for (std::string& row : rows) row = values(2);
      rest = fmt::format("[{}]{} = {}", rows.size(), is_vector ? "" : "[2]", braced(rows));
      index_unit_ = is_vector && b.mix.provokes_known_bugs ? 2 * index_unit_ : 0;
    }
    b.program.declarations +=
        fmt::format(".{} .align 16{} .{} {}{};\n\n", space_, is_vector ? " .v2" : "", isa::name_of(type_), name_, rest);
  }

  void load() {
    using enum Type;
    const Type type = random_.pick({type_, type_, kS8, kU8, kS16, kU16, kS32, kF32, kB64});
    const uint32_t count = random_.pick({1U, 1U, 1U, 2U});
    const uint32_t size = count * isa::bytes_of(type);
    const uint32_t offset = size * random_.below(kTableBytes / size);
    const bool is_generic = random_.percent(30);
    const std::string location =
        is_generic || random_.percent(40) ? address(pointer(offset, is_generic)) : by_name(offset, size);
    const std::string text = typed((is_generic ? "ld" : "ld." + space_) + vector_suffix(count), type);
    write_guardable(b_, b_.program.mnemonic(text).value(), {{"a", location}});
  }

 private:
  std::string values(uint32_t count) {
    Operands items(count);
    for (std::string& item : items) {
      const uint64_t bits = b_.program.numbers.constant(type_);
      item = random_.percent(50)    ? literal(type_, bits)
             : isa::is_float(type_) ? float_spelling(random_, type_, bits)
             : random_.percent(20)  ? integer_expression(random_, 1)
                                    : integer_spelling(random_, bits, isa::bits_of(type_));
    }
    return braced(items);
  }

  bool can_index(uint32_t offset) { return index_unit_ != 0 && offset % index_unit_ == 0 && random_.percent(50); }
  std::string element_at(uint32_t offset) const { return fmt::format("{}[{}]", name_, offset / index_unit_); }

  std::string by_name(uint32_t offset, uint32_t size) {
    if (!can_index(offset)) return address(name_, offset);
    if (size > index_unit_ || 4 * index_unit_ > kTableBytes || random_.percent(50)) return element_at(offset);
    const std::string index = b_.compute("and.b32", Type::kB32, {b_.source_register(Type::kB32), "1"});
    return fmt::format("{}[{}{}]", name_, index, random_.pick({"", "+1", "+2"}));
  }

  /// Returns a register with an address in the table, which comes from an operand or from another initializer.
  std::string pointer(uint32_t offset, bool is_generic) {
    if (random_.percent(60)) {
      const std::string symbol = can_index(offset) ? element_at(offset) : fmt::format("{}+{}", name_, offset);
      return b_.compute(is_generic ? fmt::format("cvta.{}.u64", space_) : "mov.u64", Type::kB64, {symbol});
    }
    const std::string value =
        is_generic ? fmt::format("generic({})+{}", name_, offset) : fmt::format("{}+{}", name_, offset);
    const std::string holder = b_.program.new_name("pointer");
    std::string declaration = fmt::format(".u64 {} = {}", holder, value);
    if (b_.program.meets("7.1") && random_.percent(30)) {
      Operands bytes;
      for (uint32_t shift = 0; shift < 64; shift += 8)
        bytes.push_back(fmt::format("{:#x}({})", uint64_t{0xFF} << shift, value));
      declaration = fmt::format(".align 8 .u8 {}[8] = {}", holder, braced(bytes));
    }
    const char* const space = random_.pick({"const", "global"});
    b_.program.declarations += fmt::format(".{} {};\n\n", space, declaration);
    return b_.compute(fmt::format("ld.{}.u64", space), Type::kB64, {address(holder)});
  }

  Builder& b_;
  Random& random_;
  std::string name_;
  std::string space_;
  Type type_;
  uint32_t index_unit_;  ///< The size of an element, or 0 if the table is not to be indexed.
};

}  // namespace

void write_variable(Builder& b) {
  if (b.mix.provokes_known_bugs && b.program.meets("8.3/70") && b.random.percent(20)) {
    const std::string name = b.program.new_name("wide");
    b.program.declarations += fmt::format(".const .b128 {}[] = {{{}, 1}};\n\n", name, b.random.bits() / 2);
    return b.emit("ld.const.b128", {b.result(Type::kB128), address(name)});
  }
  Table table(b);
  for (uint32_t left = b.random.between(1, 3); left > 0; --left) {
    table.load();
    b.end_statement();
  }
}

// The manual says that the fourth component is unused, and always zero.
void write_special_vector(Builder& b) {
  const char* const special = b.random.pick({"%tid", "%ntid", "%ctaid", "%nctaid"});
  b.emit("mov.v4.u32", {b.result_vector(Type::kU32, 4), special});
}

}  // namespace ptxrun::fuzz
