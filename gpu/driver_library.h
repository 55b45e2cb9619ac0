// Calls into a Driver API library that was opened with dlopen.
#pragma once

#define CUDA_ENABLE_DEPRECATED  // Texture and surface references.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "support/errors.h"

// cuda.h renames functions to their current versions, so each name is expanded before it is quoted.
#define PTXRUN_QUOTE(symbol) #symbol
#define PTXRUN_CALL(name, ...) call<decltype(name)>(PTXRUN_QUOTE(name) __VA_OPT__(, ) __VA_ARGS__)
#define PTXRUN_HAS(name) (dlsym(library, PTXRUN_QUOTE(name)) != nullptr)

namespace ptxrun {

struct CallFailed {
  CUresult status;
  std::string message;
};

/// The base of every class that uses PTXRUN_CALL and PTXRUN_HAS.
struct DriverLibrary {
  void* library = nullptr;

  /// Throws CallFailed, or CannotRunHere if there is no such function.
  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    auto* const function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) throw CannotRunHere(fmt::format("the driver has no {}", name));
    const CUresult status = function(arguments...);
    if (status == CUDA_SUCCESS) return;
    const char* error = nullptr;
    if (auto* const name_of = reinterpret_cast<decltype(&cuGetErrorName)>(dlsym(library, "cuGetErrorName")))
      name_of(status, &error);
    throw CallFailed{status, fmt::format("{} returned {}", name, error != nullptr ? error : std::to_string(status))};
  }
};

}  // namespace ptxrun
