#pragma once

#include <span>

#include "api/cpp/c_interface.h"
#include "interp/machine/global_memory.h"

namespace ptxrun::library {

/// Makes the caller's arrays part of device memory for as long as it lives. Each is an allocation of its own, except
/// that those which overlap form one, so that their addresses differ as they do on the host.
class MappedArrays {
 public:
  /// With `has_atomics`, memory that the host's atomics could not use is replaced by an aligned copy.
  MappedArrays(machine::GlobalMemory& memory, bool has_atomics) : memory_(memory), has_atomics_(has_atomics) {}
  ~MappedArrays();
  MappedArrays(const MappedArrays&) = delete;
  MappedArrays& operator=(const MappedArrays&) = delete;

  /// Adds each array's address to its argument. Throws OutOfDeviceMemory.
  void pass(std::span<const HostArray> arrays, std::span<Bytes> arguments);

 private:
  /// `group` is in the order of the addresses, and ends at `end`. Returns the device's address of its start.
  uint64_t map(std::span<const HostArray> group, const std::byte* end);
  void map_part(uint64_t address, std::span<std::byte> part, bool is_writable, std::string label);

  machine::GlobalMemory& memory_;
  bool has_atomics_;
  std::vector<uint64_t> reservations_;
  std::vector<std::pair<uint64_t, machine::GlobalMemory::Kind>> allocations_;
  std::vector<std::pair<std::span<const std::byte>, std::byte*>> copies_;  ///< Each copy and its original.
};

}  // namespace ptxrun::library
