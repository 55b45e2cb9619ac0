#pragma once

#include "gpu/driver_library.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Device memory for launches' buffers, kept from one run to the next because allocating is slow. Its functions throw
/// CallFailed.
class DriverMemory : DriverLibrary {
 public:
  explicit DriverMemory(DriverLibrary driver) : DriverLibrary(driver) {}

  /// Returns each launch's buffers' addresses. Several launches share one allocation and one copy. A lone launch's
  /// buffers have an exact allocation each, so that a driver that checks bounds can, unless its addresses are portable.
  std::vector<std::vector<uint64_t>> upload(std::span<const Launch> launches);
  /// Each launch's buffers, given the same launches.
  std::vector<std::vector<Bytes>> download(std::span<const Launch> launches);
  /// An address that holds `data` until the next upload.
  uint64_t place(const Bytes& data);

 private:
  struct Allocation {
    CUdeviceptr address = 0;
    size_t size = 0;
  };

  void resize(Allocation& allocation, size_t size) const;

  Allocation arena_;
  CUdeviceptr arena_start_ = 0;
  Bytes arena_copy_;
  std::vector<Allocation> singles_;
  size_t singles_in_use_ = 0;
};

}  // namespace ptxrun
