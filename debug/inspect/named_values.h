// From what a name stands for to its value in a stopped machine, and from addresses back to names.
#pragma once

#include "debug/inspect/names.h"

namespace ptxrun::debug {

Value value_of(const Meaning& meaning, const ThreadView& view);
/// A short cut to one component of a vector register, special or not; nothing for other names.
std::optional<Value> component_of(const Meaning& meaning, uint32_t component, const ThreadView& view);

/// Nothing for a variable that has no memory here, such as a shared one that the kernel never uses.
std::optional<MemoryRange> range_of(const ir::Variable& variable, const ThreadView& view);

/// An address as an offset into a buffer or a variable.
struct SymbolicAddress {
  std::string_view name;
  uint64_t offset = 0;
  std::optional<Type> type = {};  ///< The type of its elements, unless they are only bytes.

  /// "<y+12>"
  std::string text() const;
};
/// What the source calls a variable of the PTX: "tile" for `_ZZ6kernelvE4tile`.
std::string variable_name(std::string_view symbol);
/// The buffer or variable that the range starts in.
std::optional<SymbolicAddress> symbolize(const ThreadView& view, const MemoryRange& range);

}  // namespace ptxrun::debug
