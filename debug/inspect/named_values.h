// From what a name stands for to its value in a stopped machine, and from addresses back to names.
#pragma once

#include "debug/inspect/names.h"

namespace ptxrun::debug {

Value value_of(const Meaning& meaning, const Viewpoint& view);
/// A short cut to one component of a vector register, special or not; nothing for other names.
std::optional<Value> component_of(const Meaning& meaning, uint32_t component, const Viewpoint& view);

/// Nothing for a variable that has no memory here, such as a shared one that the kernel never uses.
std::optional<MemoryPlace> place_of(const ir::Variable& variable, const Viewpoint& view);

struct Landmark {
  std::string_view name;
  uint64_t offset = 0;
  std::optional<isa::Type> type = {};  ///< Of its elements, unless they are only bytes.

  /// "<y+12>"
  std::string text() const;
};
/// The buffer or variable that the place starts in.
std::optional<Landmark> landmark_at(const Viewpoint& view, const MemoryPlace& place);

}  // namespace ptxrun::debug
