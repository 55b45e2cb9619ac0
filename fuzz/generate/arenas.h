// The memory that a thread has to itself in each state space, and addresses within it.
#pragma once

#include "fuzz/generate/builder.h"

namespace ptxrun::fuzz {

/// Small, so that accesses often overlap.
constexpr uint32_t kArenaBytes = 32;

inline uint32_t elements_of(const isa::Mnemonic& mnemonic) {
  const auto vector = mnemonic.which({Modifier::kV2, Modifier::kV4, Modifier::kV8});
  return vector ? 2U << *vector : 1;
}
inline uint32_t size_of(const isa::Mnemonic& mnemonic) {
  return elements_of(mnemonic) * isa::bytes_of(mnemonic.type());
}
bool steers_caches(const isa::Mnemonic& mnemonic);

/// The address of this thread's memory in a space.
std::string arena(Builder& b, isa::Space space);
/// Somewhere after `base`, at a constant or a computed offset.
std::string place_after(Builder& b, std::string base, uint32_t size);
/// An address that the load, store or atomic may use.
std::string place_for(Builder& b, const isa::Mnemonic& mnemonic);

}  // namespace ptxrun::fuzz
