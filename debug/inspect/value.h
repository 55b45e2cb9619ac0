// What an expression gives.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "interp/machine/call_tree.h"
#include "support/errors.h"

namespace ptxrun::dwarf {
struct SourceType;
struct SourceVariable;
}  // namespace ptxrun::dwarf

namespace ptxrun::debug {

using isa::Space;
using isa::Type;
using machine::kWarpSize;

/// The size of a cell of tensor memory.
constexpr uint32_t kCellBytes = 4;

/// One thread's register in one call.
struct RegisterRef {
  const ir::Register* reg = nullptr;
  const machine::Activation* activation = nullptr;
  machine::Slot slot;
  uint32_t thread = 0;
  uint32_t first_bit = 0;  ///< Nonzero if the value is an upper part of the register.
};

struct MemoryRange {
  /// Once it has been through locate(): kGlobal, kShared (with the owner's rank in the address), kLocal, kConst, or
  /// kParam (of the kernel). An address in kTensor counts bytes, so it is the kernel's times kCellBytes.
  Space space = Space::kGeneric;
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t thread = 0;  ///< For local memory, the thread whose stack it is.
};

/// Where a value is stored. It is valid only while the machine is paused.
using Lvalue = std::variant<RegisterRef, MemoryRange>;

/// A PTX type, a vector of it, or a type of the source; or a pointer to that; or an array of any of these.
struct ValueType {
  Type scalar = Type::kB32;
  uint32_t components = 1;  ///< Zero for a type of the source that is no number, such as a structure.
  uint8_t indirections = 0;
  Space space = Space::kGeneric;  ///< The state space of an address, be it a pointer or an integer.
  std::optional<uint64_t> length = {};
  /// The type of the source that `indirections` and `length` apply to. With neither, it is no pointer and no array.
  const dwarf::SourceType* source = nullptr;
  const dwarf::SourceType* declared = nullptr;  ///< The whole type, unless `&`, `@` or a cast has derived it.
  uint8_t first_bit = 0;                        ///< Of a bit-field.
  uint8_t bit_width = 0;

  bool is_array() const { return length.has_value(); }
  bool is_pointer() const { return !is_array() && indirections > 0; }
  bool is_scalar() const { return !is_array() && indirections == 0 && components == 1; }
  bool is_record() const { return !is_array() && indirections == 0 && components == 0; }
  bool is_aggregate() const { return is_array() || is_record(); }
  /// The type of an array's or a vector's elements, or of what a pointer points to.
  ValueType element() const;
  uint64_t size() const;
  /// "f32", "f32[16]", "shared v4.u32 *".
  std::string name() const;
};

/// Bytes of which some may be optimized out.
using HeldBytes = std::vector<std::optional<std::byte>>;

constexpr std::string_view kOptimizedOut = "<optimized out>";
/// A value that is optimized out was needed.
struct OptimizedOut : BadInput {
  OptimizedOut() : BadInput("the value is optimized out here, or is not yet assigned") {}
};

struct Value {
  /// Where the type came from. Literals and inferred types adapt to how the value is used.
  enum class Origin : uint8_t {
    kTyped,
    kInferred,  ///< A bit-size register, with the type that instructions use it as.
    kDecimal,
    kHexadecimal,
  };

  ValueType type;
  Uint128 bits = 0;  ///< Only a scalar or a pointer has these.
  /// An array or a record that has one is read only when a part is wanted. A vector register has none, though each of
  /// its parts does.
  std::optional<Lvalue> lvalue = {};
  std::vector<Value> parts = {};  ///< The elements of a vector, or of a list in braces.
  Origin origin = Origin::kTyped;
  HeldBytes held = {};   ///< The contents of an array or a record of the source that has no lvalue.
  bool is_lost = false;  ///< It is optimized out.
};

inline Uint128 truncated(Uint128 bits, uint32_t width) { return bits & ~Uint128{0} >> (128 - width); }
inline Value scalar(Type type, Uint128 bits) { return {{type}, truncated(bits, isa::bits_of(type))}; }
inline Value lost_value(const ValueType& type) { return {.type = type, .is_lost = true}; }
/// A single part is returned as it is.
Value list_of(std::vector<Value> parts);
Value pointer_to(ValueType type, const MemoryRange& range);

/// The bits that a value takes up beside others: a whole byte for e3m2.
inline uint32_t padded_bits(Type type) { return std::bit_ceil(isa::bits_of(type)); }
/// f16 for f16x2; nothing unless the type is packed.
std::optional<Type> unpacked(Type type);
/// Whether it is one floating-point number, of any format.
bool is_real(Type type);
inline bool holds_real(const Value& value) { return value.type.is_scalar() && is_real(value.type.scalar); }
/// `bits` is 16, 32 or 64.
inline Type float_with(uint32_t bits) { return bits == 16 ? Type::kF16 : bits == 32 ? Type::kF32 : Type::kF64; }
double to_double(Type type, Uint128 bits);
/// Rounds to nearest.
Uint128 from_double(Type type, double number);

}  // namespace ptxrun::debug
