// What the Driver API's handles stand for, and the frame around every call.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <functional>
#include <list>
#include <map>

#include "dropin/driver/arrays.h"
#include "interp/loaded_program.h"
#include "interp/sanitize/sanitizer.h"

struct CUctx_st {};

struct CUfunc_st {
  ptxrun::LoadedProgram* program = nullptr;
  const ptxrun::ir::Function* kernel = nullptr;
  std::optional<uint32_t> max_dynamic_shared_bytes;
  bool allows_large_clusters = false;
  std::array<uint32_t, 3> required_cluster = {};
  const ptxrun::sanitize::Sanitizer* sanitizer = nullptr;
};

struct CUmod_st {
  std::unique_ptr<ptxrun::LoadedProgram> program;
  std::map<const ptxrun::ir::Function*, CUfunc_st> functions;
  std::map<std::string, CUtexref_st> textures = {};
  std::map<std::string, CUsurfref_st> surfaces = {};
  std::unique_ptr<ptxrun::sanitize::Sanitizer> sanitizer = {};
};

namespace ptxrun::dropin {

/// The one device, and its primary context.
struct State {
  bool initialized = false;
  CUctx_st context;
  unsigned context_users = 0;
  CUresult sticky_error = CUDA_SUCCESS;  ///< After a fault, every call fails until the context is reset.
  uint64_t launches = 0;
  machine::GlobalMemory memory;
  std::list<CUmod_st> modules;
  std::list<CUarray_st> arrays;
  std::list<CUmipmappedArray_st> mipmaps;
  std::map<uint64_t, View> views;  ///< Texture and surface objects, by handle.
};

enum class Needs : uint8_t { kNothing, kInit, kContext };

/// Runs one call under the library's lock. No exception escapes to the caller, which may be C.
CUresult call(Needs needs, const std::function<CUresult(State&)>& body) noexcept;

/// The calling thread's current context.
CUcontext& current_context();

/// Explains an error on standard error, since a CUresult says so little.
void complain(std::string_view message);

template <class T, class Value>
CUresult give(T* result, Value value) {
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *result = static_cast<T>(value);
  return CUDA_SUCCESS;
}

}  // namespace ptxrun::dropin
