// Memory events as the kernel sees them: by lane, state space and address.
#pragma once

#include <vector>

#include "interp/machine/observer.h"

namespace ptxrun::observe {

struct Touch {
  machine::Direction direction = machine::Direction::kRead;
  isa::Space space = isa::Space::kGlobal;  ///< kCluster for another block's shared memory.
  uint32_t lane = 0;
  uint32_t size = 0;
  uint64_t address = 0;
};

void add_touches(std::vector<Touch>& touches, machine::Block& block, const machine::WarpAccess& access);
void add_touches(std::vector<Touch>& touches, machine::Block& block, const machine::AsyncCopy& copy);

}  // namespace ptxrun::observe
