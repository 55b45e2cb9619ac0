#pragma once

#include "equiv/code_survey.h"
#include "equiv/request.h"

namespace ptxrun::equiv {

/// A .global variable that both sides have, under one name and with one size.
struct SharedGlobal {
  BySide<Buffer> initial;

  /// What to compare for a side that left `value` in it. A table that neither side changes may differ between them, so
  /// an unchanged value counts as A's initial one.
  Bytes result(size_t side, const Bytes& value) const { return value == initial[side].data ? initial[0].data : value; }
};

/// Those that the surveyed code names. Each is added to the pair's outputs, and a note names any that one side lacks.
std::vector<SharedGlobal> add_shared_globals(Pair& pair, const BySide<std::vector<Buffer>>& globals,
                                             const CodeSurvey& survey, const Request& request);

/// An item for the elements of a buffer, of the type that the request gives it, if any. Throws BadInput.
Item item_for(const Buffer& buffer, std::vector<std::string> aliases, const Request& request);

}  // namespace ptxrun::equiv
