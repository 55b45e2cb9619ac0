// Where the DWARF says that a variable is.
#pragma once

#include <string>
#include <vector>

#include "interp/dwarf/sections.h"

namespace ptxrun::dwarf {

class Entry;

/// Where all of a variable is, or some of its bytes.
struct Piece {
  enum class Kind : uint8_t {
    kLost,  ///< It is optimized out, or the expression is one that is not understood.
    kConstant,
    kRegister,
    kAtRegister,  ///< In memory, at `offset` from the address that the register holds.
    kAtSymbol,    ///< In memory, at `offset` in a variable of the PTX.
  };

  Kind kind = Kind::kLost;
  std::string name = {};  ///< Of the register or the variable.
  uint64_t offset = 0;
  /// If it is set, that memory holds a pointer, and the piece lies this far from where that points.
  std::optional<uint64_t> indirect_offset = {};
  Bytes constant = {};
  uint64_t size = 0;  ///< Zero for the whole variable.

  bool operator==(const Piece&) const = default;
};
using Location = std::vector<Piece>;

/// A location, and the offsets in the module's text between which it holds.
struct LocationRange {
  uint64_t begin = 0;
  uint64_t end = UINT64_MAX;
  Location location;
};

/// From the entry's DW_AT_location or DW_AT_const_value.
std::vector<LocationRange> locations_of(const Entry& variable, const Sections& sections);

}  // namespace ptxrun::dwarf
