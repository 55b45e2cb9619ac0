#pragma once

#include <cstdint>

namespace ptxrun::ops {

/// How the host computes lanewise instructions. Every level gives the same bits.
enum class HostLevel : uint8_t {
  kReference,  ///< One thread at a time, and floats in integer arithmetic.
  kPortable,   ///< Whatever vectors the compiler's default target has.
  kAvx2,
};

HostLevel best_host_level();

/// When asynchronous copies and products take effect.
enum class AsyncSchedule : uint8_t {
  kEarly,  ///< At once.
  kLate,   ///< Only when something waits for them, so that a missing wait shows.
};

struct Options {
  HostLevel host_level = best_host_level();
  bool contract = true;  ///< Fuse `mul` with `add`, as the driver does above level 0.
  AsyncSchedule async = AsyncSchedule::kEarly;
  // Seeds; 0 makes the usual choices. See machine/variation.h.
  uint64_t schedule = 0;       ///< Of the order in which threads and blocks run.
  uint64_t variation = 0;      ///< Of the values that PTX leaves open. Broken promises, such as .uni, then fault.
  uint64_t nan_variation = 0;  ///< Of the sign and payload of NaN results.
  bool observed = false;       ///< See machine/observer.h.
};

}  // namespace ptxrun::ops
