#pragma once

#include <string>

#include "support/dim3.h"

namespace ptxrun::debug {

/// Where a GPU was seen to go wrong.
struct Finding {
  std::string description;  ///< It ends in a newline.
  /// The first instruction that differs, as FILE:LINE, if that is known.
  std::string location = {};
  Dim3 block = {};
  Dim3 thread = {};
  uint64_t execution = 1;
  std::string element = {};  ///< The first result that differs, as in `y[3]`, if any does.
};

}  // namespace ptxrun::debug
