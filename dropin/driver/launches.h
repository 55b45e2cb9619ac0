#pragma once

#include "dropin/driver/modules.h"
#include "dropin/driver/work.h"

namespace ptxrun::dropin {

LaunchAttributes attributes_of(const CUlaunchConfig& config);
/// `function` may be a CUkernel. The arguments are copied.
KernelLaunch launch_of(const CUlaunchConfig& config, CUfunction function, void** pointers, void** extra);
/// The result refers to the launch's arguments.
KernelCall call_of(const KernelLaunch& launch);

/// Whether it is sure to end soon, whatever other work does, so that the calling thread may run it.
bool can_run_in_call(const KernelLaunch& launch);

/// How many blocks a multiprocessor would keep resident.
uint64_t resident_blocks(const CUfunc_st& function, uint64_t threads, size_t dynamic_bytes);

uint64_t largest_cluster(const CUfunc_st& function);
/// The cluster size that the function or the attributes ask for. Refuses a size that it cannot have.
std::optional<Dim3> cluster_of(const CUfunc_st& function, const LaunchAttributes& attributes);
void require_whole_clusters(Dim3 grid, Dim3 cluster);

}  // namespace ptxrun::dropin
