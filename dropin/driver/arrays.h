// What the handles of arrays, and of textures and surfaces, stand for.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <list>
#include <memory>

#include "interp/machine/global_memory.h"
#include "interp/texture/texture.h"

struct CUarray_st {
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  ptxrun::texture::Image image;
  uint64_t address = 0;
  /// Null for a level of a mipmapped array.
  std::unique_ptr<ptxrun::machine::OwnedAllocation> memory;
};

struct CUmipmappedArray_st {
  CUarray_st whole;
  std::vector<CUarray> levels;
};

namespace ptxrun::dropin {

/// A texture or a surface, as its client described it.
struct View {
  CUDA_RESOURCE_DESC resource{};
  std::optional<CUDA_TEXTURE_DESC> sampler;              ///< Nothing for a surface.
  std::unique_ptr<machine::OwnedAllocation> descriptor;  ///< Its address is the handle.
};

struct Reference {
  std::vector<uint64_t> variables;  ///< Their addresses.
  View view;
};

/// The element of `list` that `handle` points to, or null.
template <class T>
T* find_handle(std::list<T>& list, const T* handle) {
  for (T& each : list) {
    if (&each == handle) return &each;
  }
  return nullptr;
}

/// An image with no size yet. Throws CannotRunHere for a format that is not implemented.
texture::Image image_of(CUarray_format format, unsigned channels);

/// Sizes beyond any limit stay beyond it in 32 bits.
inline uint32_t capped(size_t size) { return static_cast<uint32_t>(std::min<size_t>(size, UINT32_MAX)); }

}  // namespace ptxrun::dropin

struct CUtexref_st : ptxrun::dropin::Reference {};
struct CUsurfref_st : ptxrun::dropin::Reference {};
