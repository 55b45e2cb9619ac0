#pragma once

#include <cstdint>

namespace ptxrun::machine {

/// The generic addresses that belong to the device. Kernels may also be given host pointers, so the host must have no
/// memory in this range.
struct AddressSpace {
  uint64_t shared_window;  ///< The generic address of .shared address 0. That of .local comes next.
  uint64_t first;          ///< Global memory runs from `first` up to `end`.
  uint64_t end;

  uint64_t size() const { return end - first; }
};

/// It is the same in every process, unless reserve_address_space has had to move it.
const AddressSpace& address_space();
/// Whether `address` is among those that allocations take, where the host has nothing of its own.
inline bool is_device_address(uint64_t address) { return address - address_space().first < address_space().size(); }

/// Moves it away from whatever the host has mapped, and keeps the host out. Call it before any GlobalMemory is made.
void reserve_address_space();

}  // namespace ptxrun::machine
