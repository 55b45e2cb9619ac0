#pragma once

#include "interp/machine/observer.h"
#include "interp/sanitize/footprints/footprint.h"

namespace ptxrun::sanitize {

/// What an instruction is to other launches.
struct SiteUse {
  bool may_access_global = false;
  bool acquires = false;
  Reach fence = Reach::kNone;
  Use use = {};                                   ///< But for the direction, and for the fences that come before it.
  uint32_t used_bytes = ~0U;                      ///< Of a load: a bit for each byte that the program can use.
  uint32_t slot = 0;                              ///< Its number among the instructions that may access global memory.
  std::shared_ptr<const Report::Side> side = {};  ///< Made when first needed. It may outlive the kernel.
};

struct SiteUses {
  explicit SiteUses(const machine::Kernel& kernel);

  std::vector<SiteUse> all;  ///< By Site::number.
  uint32_t slots = 1;        ///< The first is for the instructions that have none.
};

}  // namespace ptxrun::sanitize
