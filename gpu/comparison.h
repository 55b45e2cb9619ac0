// Compares two outcomes of one launch. It finds the differences, and leaves their cause to gpu/verdict.
#pragma once

#include <string>
#include <vector>

#include "interp/launch/launch.h"

namespace ptxrun {

/// The elements of one buffer or global that differ.
struct BufferDifference {
  struct Element {
    size_t index = 0;
    Uint128 interpreter = 0;
    Uint128 gpu = 0;
  };

  const Buffer* buffer = nullptr;
  size_t count = 0;
  std::vector<Element> first;  ///< Only the first few are kept.
  bool is_global = false;
};

struct Comparison {
  bool agrees = false;  ///< Both sides finished, and nothing differs.
  std::vector<BufferDifference> buffers;
  /// If the output differs: a line that only the interpreter printed, and one that only the GPU did.
  std::optional<std::pair<std::string, std::string>> printed;
};

/// The launch's buffers, then its globals.
std::vector<const Buffer*> compared_in(const Launch& launch);
/// The final contents of a buffer or global of `launch`. Null for a global that the device dropped.
const Bytes* result_for(const Buffer& buffer, const Launch& launch, const Outcome& outcome);

/// Buffers, and the globals that both sides kept, must match bit for bit unless they have a tolerance. Printed lines
/// may come in any order, since warps print as they are scheduled.
Comparison compare(const Launch& launch, const Outcome& interpreter, const Outcome& gpu);

/// The differences or failures, as indented lines; empty for an agreement.
std::string details_of(const Comparison& comparison, const Outcome& interpreter, const Outcome& gpu);

}  // namespace ptxrun
