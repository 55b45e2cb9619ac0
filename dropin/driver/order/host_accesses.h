// Races between the host and the device's work, in pinned, registered and managed memory. The pages that such work uses
// are guarded until the host has waited for it.
#pragma once

#include "dropin/driver/api.h"
#include "interp/sanitize/footprints/footprint.h"

#include <functional>

namespace ptxrun::dropin {

/// Whether the host must wait before it touches what was used so.
bool excludes_host(const sanitize::Use& use);

// These three take effect at the next update.
/// While it has pending uses, all of an allocation is guarded, and the host's accesses to it are recorded.
void count_pending_use(CUdeviceptr allocation, int change);
void review_guards_of(CUdeviceptr allocation);
void review_all_guards();
/// Call it before the program's code can run again.
void update_guards();
/// Between these two, there are no updates, so guards that have been lifted stay so.
void pause_guard_updates();
void resume_guard_updates();

/// The calling thread is about to access this part of one allocation. If that is a race, the result reports it, from
/// any thread that holds the driver's lock.
std::function<void()> check_host_access(CUdeviceptr allocation, uint64_t offset, uint64_t size, bool writes);
/// For a free that waits for nothing.
void check_free_by_host(CUdeviceptr allocation);

}  // namespace ptxrun::dropin
