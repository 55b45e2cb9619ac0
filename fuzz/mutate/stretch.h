#pragma once

#include "fuzz/mutate/draft.h"

namespace ptxrun::mutate {

/// Consecutive slots whose instructions each thread runs alone, with no branch or label of the original among them.
class Stretch {
 public:
  /// Chooses one that begins at the spot. It may be empty.
  Stretch(Draft& draft, Spot first, uint32_t most);

  /// All that the slots hold, with the mutations that have been made in them.
  const Code& code() const { return code_; }
  void replace_by(Code code);

 private:
  std::span<Slot> slots_;
  Code code_;
};

}  // namespace ptxrun::mutate
