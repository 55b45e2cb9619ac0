#pragma once

#include <variant>

#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

constexpr Uint128 kEveryBit = ~Uint128{0};

/// The lowest `width` bits, for a width up to 128.
constexpr Uint128 every_bit_of(uint32_t width) { return width >= 128 ? kEveryBit : (Uint128{1} << width) - 1; }

/// The read that brought an undefined value into the program.
struct Origin {
  struct GlobalAddress {
    uint64_t address;
  };
  struct AbsentLane {
    uint32_t lane;
    Lanes members;
  };

  Actor reader;
  /// What was read. The string describes an address in shared or local memory.
  std::variant<const ir::Register*, const std::string*, GlobalAddress, AbsentLane> read;
  bool is_only_copied = true;  ///< Nothing has computed with it since, so it may be padding.
};

/// The undefined bits of a value, and one of the reads that they came from.
struct Taint {
  Uint128 bits = 0;
  Origin origin = {};

  explicit operator bool() const { return bits != 0; }
  /// Other bits, with the same origin.
  Taint with(Uint128 other_bits) const { return {other_bits, origin}; }
  /// The taint of a result that depends on every bit of this value.
  Taint smeared() const { return {bits != 0 ? kEveryBit : 0, {origin.reader, origin.read, false}}; }
  Taint& operator|=(const Taint& other) {
    if (bits == 0) origin = other.origin;
    bits |= other.bits;
    return *this;
  }
};

}  // namespace ptxrun::sanitize
