#pragma once

#include <stdexcept>

namespace ptxrun {

/// The user's input or usage is wrong.
struct BadInput : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The input is fine, but this machine or this version of ptxrun cannot do it.
struct CannotRunHere : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace ptxrun
