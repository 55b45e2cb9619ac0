#pragma once

#include <cstdint>

namespace ptxrun::numerics {

/// A result that was quick to get, and may be wrong. With a bool, and so with padding, loops over it would not
/// vectorize.
template <class T>
struct Guess {
  /// `doubts` are conditions joined with `|`, which unlike `||` makes no branch.
  Guess(T guessed, int doubts) : value(guessed), is_unsure(doubts != 0) {}

  T value;
  T is_unsure;
};

}  // namespace ptxrun::numerics
