#pragma once

#include <cstdint>

#include "interp/isa/profile.h"
#include "interp/numerics/host_level.h"

namespace ptxrun::ops {

using numerics::best_host_level;
using numerics::HostLevel;

/// When asynchronous copies and mma operations take effect.
enum class AsyncSchedule : uint8_t {
  kEarly,  ///< At once.
  kLate,   ///< Only when something waits for them, so that a missing wait shows.
};

/// The choices that lowering depends on.
struct Options {
  isa::Profile profile = isa::default_profile();
  HostLevel host_level = best_host_level();
  AsyncSchedule async = AsyncSchedule::kEarly;
  // Seeds; 0 makes the usual choices. See machine/variation.h.
  uint64_t schedule = 0;       ///< Of the order in which threads and blocks run.
  uint64_t variation = 0;      ///< Of the values that PTX leaves undefined. Broken assumptions then fault.
  uint64_t nan_variation = 0;  ///< Of the sign and payload of NaN results.
  bool observed = false;       ///< See machine/observer.h.
  bool counted = false;        ///< See machine/counters.h.
  /// Function addresses are those that the program has when it is loaded alone, as a stored case is.
  bool stands_alone = false;
  uint32_t cores = 1;  ///< The most that a launch may use; 0 for all. Only a run with shortcuts uses several.

  /// A run that nothing watches or varies may skip whatever no thread can see. It counts the same steps.
  bool takes_shortcuts() const { return takes_warps_whole() && !observed; }
  /// Whether a warp's lanes may access memory and exchange values together, which observers allow too.
  bool takes_warps_whole() const {
    return host_level != HostLevel::kReference && (schedule | variation | nan_variation) == 0;
  }
};

}  // namespace ptxrun::ops
