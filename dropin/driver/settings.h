#pragma once

#include <chrono>
#include <optional>

#include "interp/ops/options.h"

namespace ptxrun::dropin {

/// What the PTXRUN_ variables ask of the interpreter.
struct Settings {
  ops::Options lowering;
  std::optional<uint64_t> max_steps;
  std::optional<std::chrono::duration<double>> timeout;
  bool notes_departures;

  /// Throws BadInput.
  static Settings from_environment();
};

/// Whether the sanitizer was on when this was first called.
bool is_sanitizing();
/// These are false without the sanitizer. They throw BadInput, which cuInit has returned by then.
bool keeps_going();
bool finds_leaks();

/// Nothing if the variable is not set. Throws BadInput.
std::optional<uint64_t> number_in(const char* name);

/// True unless CUDA_MODULE_LOADING is EAGER, as for NVIDIA's driver.
bool loads_lazily();

}  // namespace ptxrun::dropin
