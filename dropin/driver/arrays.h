// What the handles of arrays stand for.
#pragma once

#include "dropin/driver/checks/call_site.h"
#include "dropin/driver/handles.h"
#include "dropin/texture_calls.h"
#include "interp/machine/global_memory.h"

struct CUarray_st {
  CUcontext context = nullptr;
  CUDA_ARRAY3D_DESCRIPTOR shape{};
  ptxrun::texture::Image image;
  uint64_t address = 0;
  /// Null for a level of a mipmapped array.
  std::unique_ptr<ptxrun::machine::OwnedAllocation> memory;
  ptxrun::dropin::CallSite allocated_at = ptxrun::dropin::CallSite::current();
};

struct CUmipmappedArray_st : CUarray_st {
  std::vector<CUarray> levels;
};
