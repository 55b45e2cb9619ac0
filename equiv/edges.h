#pragma once

#include "equiv/pair.h"

namespace ptxrun::equiv {

/// The values of a type at which code is most likely to go wrong. Each list includes those before it.
struct Edges {
  /// Takes only those in the domain, whose own ends are among them.
  Edges(Type type, const Domain& domain, std::span<const Constant> constants);

  /// Zero, and the constants that the code compares with.
  std::vector<uint64_t> tested;
  /// Their neighbours, the type's extremes, and for floats the infinities, NaNs and subnormals.
  std::vector<uint64_t> core;
  /// The other constants and the powers of two, with their neighbours and negations.
  std::vector<uint64_t> all;
};

}  // namespace ptxrun::equiv
