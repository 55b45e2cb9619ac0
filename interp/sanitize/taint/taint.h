#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

constexpr Uint128 kEveryBit = ~Uint128{0};

/// The lowest `width` bits, for a width up to 128.
constexpr Uint128 every_bit_of(uint32_t width) { return width >= 128 ? kEveryBit : (Uint128{1} << width) - 1; }

/// Where undefined bits in global memory came from. It points into no launch or module, so it can outlive them.
struct History {
  /// A side for the host takes long to make, and few are ever needed. Empty if there was no such event.
  using Event = std::function<Report::Side()>;

  Kind kind = Kind::kUninitialized;
  /// Such as "register 'r1', which was read while uninitialized". The histories that continue this one share it.
  std::shared_ptr<const std::string> cause;
  Event first_read;
  Event last_move;  ///< The store or the copy that put the bits where they are.
  Event allocation;

  /// The report of a use, which `what` describes.
  Report report(std::string_view what, Report::Side use) const {
    Report made{kind, std::string(what) + " depends on " + *cause, {std::move(use)}};
    for (const Event* event : {&first_read, &allocation, &last_move}) {
      if (*event) made.sides.push_back((*event)());
    }
    return made;
  }
};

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
  std::variant<const ir::Register*, const std::string*, GlobalAddress, AbsentLane, const History*> read;
  bool is_only_copied = true;  ///< Nothing has computed with it since, so it may be padding.
  /// It is undefined only because it matches the poison, which a few bits that the host wrote may do by chance.
  bool is_guessed = false;
  /// It is the result of a compare-and-swap that expected undefined bits, as one of a byte in a word does.
  bool is_swapped = false;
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
  /// Without bits that are too few to tell from a chance match with the poison.
  Taint if_certain() const {
    constexpr int kFewestCertainBits = 16;
    if (!origin.is_guessed || !origin.is_only_copied) return *this;
    const int count = std::popcount(static_cast<uint64_t>(bits)) + std::popcount(static_cast<uint64_t>(bits >> 64));
    return count < kFewestCertainBits ? Taint() : *this;
  }
  Taint& operator|=(const Taint& other) {
    if (bits == 0) origin = other.origin;
    bits |= other.bits;
    return *this;
  }
};

}  // namespace ptxrun::sanitize
