// Loads and stores of one word a lane, in AVX-512's own instructions. They are most of what real kernels spend their
// time on, and a compiler finds neither masked accesses nor permutations in a loop over lanes.
#pragma once

#include "interp/ops/access.h"

namespace ptxrun::ops {

/// Nothing unless the host and the options allow it. Warps that it cannot vouch for go to load_any_words() or
/// store_any_words().
std::optional<Handler<MemoryOperand>> word_access_handler(const Options& options, Direction direction,
                                                          const Slot& base);

// These two are in load_store.cpp.
void load_any_words(const Op& op, const Step& step);
void store_any_words(const Op& op, const Step& step);

}  // namespace ptxrun::ops
