// The static analysis: which origins each node can have, on any path and in any call.
#pragma once

#include "interp/sanitize/provenance/flows.h"

namespace ptxrun::sanitize::provenance {

struct PossibleOrigins {
  Origin object = kNoObject;  ///< The only object among them; kMixed if there are several.
  bool has_number = false;
  bool has_mixed = false;
  bool has_unknown = false;  ///< The number may be an address that was not followed.
  bool is_rounded = false;   ///< It may have been rounded down to a multiple of the size of an access.
  bool is_distance = false;  ///< It may be computed from the distance between two objects that the code names.
  bool is_passed = false;    ///< It may come from another call, so a frame's object need not be the innermost copy.

  bool operator==(const PossibleOrigins&) const = default;
  void add(const PossibleOrigins& other);
  bool has_object() const { return object != kNoObject; }
  /// The origin, if there is only one.
  std::optional<Origin> settled() const;
};

/// By node.
std::vector<PossibleOrigins> find_possible_origins(const Flows& flows, const Objects& objects);

}  // namespace ptxrun::sanitize::provenance
