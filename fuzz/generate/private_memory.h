// The memory that a thread has to itself in each state space, and addresses within it.
#pragma once

#include "fuzz/generate/builder.h"

namespace ptxrun::fuzz {

/// It is small, so that accesses often overlap.
constexpr uint32_t kPrivateBytes = 32;

/// The length of the vector that a load, a store or an atomic accesses.
inline uint32_t elements_of(const Mnemonic& mnemonic) {
  const auto vector = mnemonic.which({Modifier::kV2, Modifier::kV4, Modifier::kV8});
  return vector ? 2U << *vector : 1;
}
inline uint32_t size_of(const Mnemonic& mnemonic) { return elements_of(mnemonic) * isa::bytes_of(mnemonic.type()); }
bool has_cache_hint(const Mnemonic& mnemonic);

/// Returns the address of this thread's memory in a space.
std::string private_memory(Builder& b, Space space);
/// Returns an aligned address in the private memory at `base`, with a constant or a computed offset.
std::string address_within(Builder& b, std::string base, uint32_t size);
/// Returns an address that the load, store or atomic may use.
std::string address_for(Builder& b, const Mnemonic& mnemonic);

}  // namespace ptxrun::fuzz
