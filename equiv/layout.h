// The memory of one call, and where in it the inputs and outputs lie.
#pragma once

#include "equiv/signature.h"

namespace ptxrun::equiv {

/// Consecutive elements of one type in a region.
struct Member {
  Item item;
  uint64_t offset = 0;
  bool is_boolean = false;
  bool is_unread = false;  ///< It is a parameter that neither side reads, so it needs only one value.
};

/// A parameter, a result, or what a pointer points to. Each call has its own.
struct Region {
  Path path;
  Item item;  ///< Only its names count.
  uint64_t size = 0;
  uint64_t alignment = 1;
  bool is_scalar = false;  ///< If its member is narrower than it, the value is extended.
  bool is_written = false;
  bool is_guarded = false;  ///< An access may pass its end, so it must be an allocation of its own.
  std::vector<Member> inputs = {};
  std::vector<Member> outputs = {};
  std::vector<std::pair<uint64_t, size_t>> pointers = {};  ///< An offset, and the number of the region pointed to.

  bool is_pointee() const { return path.size() > 1; }
  uint64_t stride() const { return align_up(size, alignment); }
};

struct Layout {
  /// The results come first, then the parameters, and then what those point to.
  std::vector<Region> regions;
  bool writes_globals = false;
  bool has_guesses = false;  ///< The notes say which.
  std::vector<std::string> notes;

  /// The numbers of the regions, with what a parameter points to right after it. Inputs and outputs have this order.
  std::vector<size_t> in_order() const;
};

/// Throws BadInput.
Layout layout_of(const BySide<FunctionSide>& sides, const Request& request);

}  // namespace ptxrun::equiv
