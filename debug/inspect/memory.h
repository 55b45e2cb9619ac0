// Memory in any state space, as one thread sees it.
#pragma once

#include "debug/inspect/thread_view.h"
#include "interp/dwarf/source_type.h"

namespace ptxrun::debug {

struct Located {
  MemoryRange range;  ///< Its state space is the one that the address resolves to.
  std::span<std::byte> bytes;
};

/// Throws BadInput unless all of it lies in one piece of memory. Alignment does not matter.
Located locate(const ThreadView& view, const MemoryRange& range);
/// The bytes from the range's start to the end of the piece of memory that holds it, if there is one.
std::optional<Located> locate_rest(const ThreadView& view, const MemoryRange& range);
uint64_t generic_address(const ThreadView& view, const MemoryRange& range);

/// The value of this type at the start of `range`, whose size is ignored.
Value load(const ThreadView& view, const ValueType& type, MemoryRange range);
/// The value that these bytes begin with. Those that are missing are optimized out.
Value value_from(const ValueType& type, std::span<const std::optional<std::byte>> bytes);
Value member_at(const ThreadView& view, const Value& record, const dwarf::SourceType::Member& member);
/// How many elements an array, a vector, a list, a record or a packed value has; zero for anything else.
uint64_t length_of(const Value& value);
Value element_of(const ThreadView& view, const Value& value, uint64_t index);
/// The same bits as one or more values of another type.
Value reinterpret(const ThreadView& view, const Value& value, Type type);
/// A copy with no lvalue and with an array's elements read, which stays as it is when the machine moves on.
Value snapshot(const ThreadView& view, const Value& value);
/// The value as it would lie in memory.
Bytes bytes_of(const ThreadView& view, const Value& value);
/// `value` has the type of `target`, which must be an lvalue or consist of lvalues.
void store(const ThreadView& view, const Value& target, const Value& value);

}  // namespace ptxrun::debug
