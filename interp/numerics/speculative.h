#pragma once

#include <cstdint>

namespace ptxrun::numerics {

/// The result of a fast path, and whether the exact path must recompute it. The flag is a T, because the padding after
/// a bool would keep loops from vectorizing.
template <class T>
struct Speculative {
  /// The `conditions` are joined with `|`, which unlike `||` makes no branch.
  Speculative(T result, int conditions) : value(result), is_unsure(conditions != 0) {}

  T value;
  T is_unsure;
};

}  // namespace ptxrun::numerics
