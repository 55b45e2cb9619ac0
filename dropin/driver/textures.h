#pragma once

#include <optional>
#include <vector>

#include "dropin/driver/api.h"
#include "interp/machine/global_memory.h"

namespace ptxrun::dropin {

/// A texture or a surface, as its client described it.
struct View {
  CUDA_RESOURCE_DESC resource{};
  std::optional<CUDA_TEXTURE_DESC> sampler;  ///< Nothing for a surface.
  std::optional<CUDA_RESOURCE_VIEW_DESC> part = {};
  CUcontext context = nullptr;
  std::unique_ptr<machine::OwnedAllocation> descriptor = {};  ///< Its address is the handle.
};

/// A texture or surface reference.
struct Reference {
  std::vector<uint64_t> variables;  ///< The addresses of the variables that hold it.
  View view;
};

/// Puts the view's descriptor in device memory, and returns what a reference to it holds. Throws BadInput.
uint64_t publish(View& view);
void destroy_views_of(const CUctx_st& context);

}  // namespace ptxrun::dropin

struct CUtexref_st : ptxrun::dropin::Reference {};
struct CUsurfref_st : ptxrun::dropin::Reference {};
