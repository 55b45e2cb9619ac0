#pragma once

#include "gpu/driver_library.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Device memory for launches' buffers, kept from one run to the next because allocating is slow. Its functions throw
/// CallFailed.
class DriverMemory : DriverLibrary {
 public:
  explicit DriverMemory(DriverLibrary driver) : DriverLibrary(driver) {}

  /// Returns the addresses of each launch's buffers. Several launches share one allocation and one copy. A single
  /// launch without portable addresses gets an exact allocation for each buffer, so that the driver can check bounds.
  std::vector<std::vector<uint64_t>> upload(std::span<const Launch> launches);
  /// Reads back the buffers of the launches that were last uploaded.
  std::vector<std::vector<Bytes>> download(std::span<const Launch> launches);
  /// Copies `data` to an allocation of its own, which lasts until the next upload.
  uint64_t copy_in(const Bytes& data);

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
