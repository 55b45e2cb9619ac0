// What an expression gives.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "interp/machine/call_tree.h"

namespace ptxrun::debug {

struct RegisterPlace {
  const ir::Register* reg = nullptr;
  const machine::Activation* activation = nullptr;
  machine::Slot slot;
  uint32_t thread = 0;
  uint32_t first_bit = 0;  ///< Where the value is only a part of the register.
};

struct MemoryPlace {
  /// Once it has been through locate(): kGlobal, kShared (with the owner's rank in the address), kLocal, kConst, or
  /// kParam (of the kernel).
  isa::Space space = isa::Space::kGeneric;
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t thread = 0;  ///< Whose stack, for local memory.
};

using Place = std::variant<RegisterPlace, MemoryPlace>;

/// A PTX type, or a vector of it; or a pointer to that; or an array of any of these.
struct ValueType {
  isa::Type scalar = isa::Type::kB32;
  uint32_t components = 1;
  uint8_t indirections = 0;
  isa::Space space = isa::Space::kGeneric;  ///< That a pointer points into, or that an integer is an address in.
  std::optional<uint64_t> length = {};

  bool is_array() const { return length.has_value(); }
  bool is_pointer() const { return !is_array() && indirections > 0; }
  bool is_scalar() const { return !is_array() && indirections == 0 && components == 1; }
  /// Of an array, a vector, or what a pointer points to.
  ValueType element() const;
  uint64_t size() const;
  /// "f32", "f32[16]", "shared v4.u32 *".
  std::string name() const;
};

struct Value {
  /// Some values are less set on their type than others.
  enum class Origin : uint8_t {
    kTyped,
    kInferred,  ///< A bit-size register, with the type that instructions use it as.
    kDecimal,
    kHexadecimal,
  };

  ValueType type;
  Uint128 bits = 0;  ///< Of a scalar or a pointer.
  /// An array has a place in memory, which is read only when an element is wanted. A vector register has none, but
  /// its parts have.
  std::optional<Place> place = {};
  std::vector<Value> parts = {};  ///< Of a vector, or a list in braces.
  Origin origin = Origin::kTyped;
};

inline Uint128 truncated(Uint128 bits, uint32_t width) { return bits & ~Uint128{0} >> (128 - width); }
inline Value scalar(isa::Type type, Uint128 bits) { return {{type}, truncated(bits, isa::bits_of(type))}; }
/// A list of one is that one.
Value list_of(std::vector<Value> parts);
Value pointer_to(ValueType type, const MemoryPlace& place);

/// The bits that a value takes up beside others: a whole byte for e3m2.
inline uint32_t padded_bits(isa::Type type) { return std::bit_ceil(isa::bits_of(type)); }
/// f16 for f16x2; nothing unless the type is packed.
std::optional<isa::Type> unpacked(isa::Type type);
/// Whether it is one floating-point number, of any format.
bool is_real(isa::Type type);
inline bool holds_real(const Value& value) { return value.type.is_scalar() && is_real(value.type.scalar); }
/// `bits` is 16, 32 or 64.
inline isa::Type float_with(uint32_t bits) {
  return bits == 16 ? isa::Type::kF16 : bits == 32 ? isa::Type::kF32 : isa::Type::kF64;
}
double to_double(isa::Type type, Uint128 bits);
/// To the nearest.
Uint128 from_double(isa::Type type, double number);

}  // namespace ptxrun::debug
