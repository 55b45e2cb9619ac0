// The numbers that inputs and outputs are made of. Each has 1, 2, 4 or 8 bytes, and is held in a uint64_t.
#pragma once

#include <optional>
#include <span>

#include "interp/isa/type.h"
#include "interp/numerics/float_value.h"
#include "support/bytes.h"

namespace ptxrun::equiv {

using isa::Type;
using numerics::Format;

std::optional<Format> float_format_of(Type type);
/// The type of the elements of a value of this type: f16 for f16x2, and u8 for a predicate.
Type element_type_in(Type type);
inline Type bits_type(uint64_t size) { return isa::type_with(isa::TypeKind::kBits, static_cast<uint32_t>(8 * size)); }

uint64_t from_double(Format format, double value);

/// Calls `visit` with a zero of the unsigned type of this size, so that a loop is compiled for each size.
template <class Visit>
auto with_unsigned(size_t size, const Visit& visit) {
  if (size == sizeof(uint8_t)) return visit(uint8_t{});
  if (size == sizeof(uint16_t)) return visit(uint16_t{});
  return size == sizeof(uint32_t) ? visit(uint32_t{}) : visit(uint64_t{});
}

inline uint64_t get_element(std::span<const std::byte> data, size_t size, size_t index) {
  return with_unsigned(size, [&]<class T>(T /*zero*/) -> uint64_t { return load_as<T>(&data[index * size]); });
}

inline void set_element(std::span<std::byte> data, size_t size, size_t index, uint64_t bits) {
  with_unsigned(size, [&]<class T>(T /*zero*/) { store_as(&data[index * size], static_cast<T>(bits)); });
}

}  // namespace ptxrun::equiv
