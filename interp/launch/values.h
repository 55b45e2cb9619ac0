// Values of PTX types as text.
#pragma once

#include <string>
#include <string_view>

#include "interp/isa/type.h"
#include "support/bytes.h"
#include "support/stable_hash.h"

namespace ptxrun {

/// A type of whole bytes, with or without its dot. Throws BadInput.
isa::Type parse_type(std::string_view name);

/// Whether its values are single floats, of any format.
bool is_one_float(isa::Type type);

/// Decimal, or `0x` bits; floats also take `0f`, `0d`, `inf` and `nan`. Throws BadInput.
Uint128 parse_value(isa::Type type, std::string_view text);
/// Bit-size and packed types come out in hexadecimal.
std::string format_value(isa::Type type, Uint128 bits);
std::string format_bits(isa::Type type, Uint128 bits);
/// The value, and its bits where those say more: "1.5 (0x3fc00000)".
std::string describe_value(isa::Type type, Uint128 bits);

/// Whether two values are the same bits, or floats at most `ulps` apart.
bool within_ulps(isa::Type type, Uint128 a, Uint128 b, uint64_t ulps);

/// `number`, converted to the type.
Uint128 counting_value(isa::Type type, uint64_t number);
/// Any bits for an integer; uniform in [-1, 1] for a float.
Uint128 random_value(isa::Type type, StableRandom& random);

inline size_t element_count(isa::Type type, std::span<const std::byte> data) {
  return data.size() / isa::bytes_of(type);
}
inline Uint128 element_of(isa::Type type, std::span<const std::byte> data, size_t index) {
  return load_bits(data.subspan(index * isa::bytes_of(type), isa::bytes_of(type)));
}

}  // namespace ptxrun
