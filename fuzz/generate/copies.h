// What bulk copies and tensor copies share.
#pragma once

#include "fuzz/generate/mbarriers.h"

namespace ptxrun::fuzz {

/// Issues a copy into `to`, or into the same tile of other blocks, waits until `bytes` have come, and makes results of
/// the tile. Ends the statement.
void copy_to_shared(Builder& b, Scratch& scratch, const isa::Mnemonic& copy, GivenOperands given, const Tile& to,
                    uint32_t bytes);

/// Commits the bulk copies that each thread has issued, and waits until they have landed.
void await_bulk_copies(Builder& b);

/// The cluster, if the program has one and the instruction can reach it.
Scratch::Reach reach_of(const Builder& b, const isa::Mnemonic& copy);

}  // namespace ptxrun::fuzz
