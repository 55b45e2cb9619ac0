#pragma once

#include <new>
#include <stdexcept>
#include <string>

namespace ptxrun {

/// The user's input or usage is wrong.
struct BadInput : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The input is fine, but this machine or this version of ptxrun cannot do it.
struct CannotRunHere : std::runtime_error {
  using runtime_error::runtime_error;
};

/// An allocation on the device that does not fit.
struct OutOfDeviceMemory : std::bad_alloc {
  explicit OutOfDeviceMemory(const std::string& why) : message(why) {}
  const char* what() const noexcept override { return message.what(); }
  std::runtime_error message;  ///< Unlike a string, it is copied with no exception.
};

}  // namespace ptxrun
