#pragma once

#include "equiv/footprint.h"
#include "equiv/request.h"

namespace ptxrun::equiv {

/// One side's function.
struct FunctionSide {
  const ir::Program* program = nullptr;
  const ir::Function* function = nullptr;
  std::vector<std::string> source_types;  ///< As Selection::types.
};

/// What is known of a parameter or a result that both sides have.
struct Slot {
  Item item;          ///< Only its names count.
  uint64_t size = 0;  ///< The larger of the sides', in PTX.
  uint64_t alignment = 1;
  bool is_scalar = true;  ///< Neither side has an array or a vector.
  Passing passing = Passing::kUnknown;
  /// The type of its elements, or for a pointer of those that it points to. A scalar's may be narrower than the slot.
  std::optional<Type> element = {};
  bool is_boolean = false;
  bool is_copy = false;       ///< It points to the callee's own copy of an argument, whose changes are not results.
  uint64_t pointee_size = 0;  ///< Zero unless it refers to one object of a known size.
};

struct CommonSignature {
  std::vector<Slot> results;
  std::vector<Slot> inputs;
};

/// Throws BadInput if the two do not match.
CommonSignature common_signature(const BySide<FunctionSide>& sides, const Request& request);

}  // namespace ptxrun::equiv
