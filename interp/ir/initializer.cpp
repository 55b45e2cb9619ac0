#include "interp/ir/initializer.h"

#include <fmt/format.h>

#include "interp/ir/typing.h"
#include "support/bytes.h"

namespace ptxrun::ir {
namespace {

using syntax::InitialItem;
using ItemKind = InitialItem::Kind;

/// Keeps the arithmetic on sizes far from overflow.

class Initializer {
 public:
  Initializer(const Context& context, const syntax::Variable& declaration, Variable& variable)
      : context_(context), variable_(variable), scalar_size_(isa::bytes_of(variable.type)) {
    for (const uint64_t dimension : declaration.dimensions) levels_.push_back({dimension});
    if (!declaration.vector.empty())
      levels_.push_back({.extent = variable.element_size / scalar_size_, .is_vector = true});
    uint64_t stride = scalar_size_;
    for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
      level->stride = stride;
      stride *= level->extent;
    }
  }

  void add(const InitialItem& item) {
    if (item.kind == ItemKind::kClose) return close(item);
    if (depth_ > 0) count_element(item);
    if (item.kind == ItemKind::kOpen) {
      if (depth_ == levels_.size()) throw SourceError{item.text, "too many braces for this variable's shape"};

      levels_[depth_++].count = 0;
    } else if (depth_ != levels_.size()) {
      throw SourceError{item.text, "expected '{'", "braces nest as the array's dimensions do"};
    } else if (item.kind == ItemKind::kConstant) {
      store_constant(item, next_offset());
    } else {
      store_address(item, next_offset());
    }
  }

 private:
  struct Level {
    uint64_t extent = 0;
    bool is_vector = false;
    uint64_t stride = 0;

    uint64_t count = 0;
  };

  void count_element(const InitialItem& item) {
    Level& level = levels_[depth_ - 1];
    if ((level.count == level.extent && level.extent != 0) || level.count * level.stride >= kMaxVariableSize) {
      throw SourceError{item.text, fmt::format("too many values for '{}'", variable_.name)};
    }
    ++level.count;
  }

  /// The values are packed, as the compiler does it. Their places in filled rows are kept once those differ.
  uint64_t next_offset() {
    uint64_t padded = 0;
    for (const Level& level : levels_) padded += (level.count - 1) * level.stride;
    std::vector<uint64_t>& offsets = variable_.padded_offsets;
    if (padded != values_ * scalar_size_) {
      while (offsets.size() < values_) offsets.push_back(offsets.size() * scalar_size_);
      offsets.push_back(padded);
    }
    return values_++ * scalar_size_;
  }

  void close(const InitialItem& item) {
    const Level& level = levels_[--depth_];
    if (level.is_vector && level.count != level.extent) {
      throw SourceError{item.text, fmt::format("a vector needs all {} values", level.extent)};
    }
    if (level.extent == 0) variable_.size = level.count * level.stride;
  }

  void store_constant(const InitialItem& item, uint64_t offset) {
    const syntax::Constant constant{item.constant_kind, item.byte ? item.bits >> (8 * *item.byte) & 0xFF : item.bits};
    const auto bits =
        element_bits(constant, variable_.type == Type::kB32 && !constant.is_integer() ? Type::kF32 : variable_.type);
    if (!bits) throw constant_mismatch(item.text, constant, variable_.type);
    if (constant.kind == syntax::Constant::Kind::kF32 && variable_.type == Type::kF64)
      variable_.f32_literals.push_back(offset);
    variable_.initial.resize(offset + scalar_size_);
    store_bits(std::span(variable_.initial).subspan(offset), *bits);
  }

  void store_address(const InitialItem& item, uint64_t offset) {
    if (item.kind == ItemKind::kField) throw SourceError{item.text, "only textures and surfaces have fields"};
    const Symbol* symbol = context_.scopes.find(item.text);
    if (symbol == nullptr) {
      throw SourceError{item.text, fmt::format("'{}' is not declared", item.text),
                        "declare it before this initializer"};
    }
    const Variable* target = symbol->variable;
    if (symbol->function == nullptr &&
        (target == nullptr || (target->space != Space::kGlobal && target->space != Space::kConst))) {
      throw SourceError{item.text, "only functions and variables in .global or .const have addresses fixed at loading"};
    }
    if (item.byte) context_.require("7.1", item.text, "a mask");
    const Type type = variable_.type;
    if (type != Type::kU64 && type != Type::kU32 && !(item.byte && type == Type::kU8)) {
      throw SourceError{item.text, fmt::format("a .{} cannot hold an address", isa::name_of(type)), "use .u64"};
    }
    variable_.relocations.push_back({offset, item.byte ? 1 : scalar_size_, item.byte.value_or(0), target,
                                     symbol->function, item.bits, item.kind == ItemKind::kGenericAddress});
  }

  const Context& context_;
  Variable& variable_;
  uint32_t scalar_size_;
  std::vector<Level> levels_;
  size_t depth_ = 0;
  uint64_t values_ = 0;
};

}  // namespace

void initialize(const Context& context, const syntax::Variable& declaration, Variable& variable) {
  if (variable.space == Space::kOpaque) return;
  const std::string_view name = declaration.name;
  if (variable.space != Space::kGlobal && variable.space != Space::kConst) {
    throw SourceError{name, fmt::format("a variable in {} cannot have an initializer", declaration.space),
                      "only .global and .const can"};
  }
  if (variable.linkage == Linkage::kExtern) throw SourceError{name, "an .extern variable cannot have an initializer"};
  if (declaration.range) throw SourceError{name, "a range of variables cannot have an initializer"};
  if (variable.type == Type::kF16 || variable.type == Type::kF16x2) {
    throw SourceError{name, fmt::format("a {} variable cannot have an initializer", declaration.type),
                      "give the bits in a .b16 or .b32"};
  }
  Initializer initializer(context, declaration, variable);
  for (const InitialItem& item : declaration.initializer) initializer.add(item);
}

}  // namespace ptxrun::ir
