#pragma once

#include "interp/ir/program.h"

namespace ptxrun::sanitize {

/// A range of addresses in which every bit is undefined.
struct Hole {
  uint64_t begin;
  uint64_t end;
};

/// Compilers copy a structure with its padding. This tells whether `store`, which left the byte at `address` in
/// `hole`, is one of several that copy a structure in which the hole lies where padding would.
bool looks_like_padding(Hole hole, uint64_t address, const ir::Function& function, const ir::Instruction& store);

}  // namespace ptxrun::sanitize
