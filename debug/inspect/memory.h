// Memory in any state space, as one thread sees it.
#pragma once

#include "debug/inspect/viewpoint.h"

namespace ptxrun::debug {

struct Located {
  MemoryPlace place;  ///< In the state space that it really lies in.
  std::span<std::byte> bytes;
};

/// Throws BadInput unless all of it lies in one piece of memory. Alignment does not matter.
Located locate(const Viewpoint& view, const MemoryPlace& place);
/// From the place's start to the end of the piece of memory that holds it, whatever its size; or nothing.
std::optional<Located> locate_rest(const Viewpoint& view, const MemoryPlace& place);
/// What a generic pointer to the place holds.
uint64_t generic_address(const Viewpoint& view, const MemoryPlace& place);

/// The value of this type that lies at `place`, whose size does not matter.
Value load(const Viewpoint& view, const ValueType& type, MemoryPlace place);
/// How many elements an array, a vector, a list or a packed value has; zero for anything else.
uint64_t length_of(const Value& value);
Value element_of(const Viewpoint& view, const Value& value, uint64_t index);
/// The same bits as one or more values of another type.
Value reinterpret(const Viewpoint& view, const Value& value, isa::Type type);
/// With an array's elements read, and no places: it stays as it is when the machine moves on.
Value snapshot(const Viewpoint& view, const Value& value);
/// For `watch`: they differ exactly when the value does.
Bytes bytes_of(const Viewpoint& view, const Value& value);
/// `value` has the type of `target`, which has a place or parts that have.
void store(const Viewpoint& view, const Value& target, const Value& value);

}  // namespace ptxrun::debug
