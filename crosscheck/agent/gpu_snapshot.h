#pragma once

#include "crosscheck/agent/code_image.h"
#include "crosscheck/spool.h"
#include "dropin/capture/snapshot_taker.h"

namespace ptxrun::agent {

/// A launch as the driver is asked for it.
struct LaunchRequest {
  CUfunction handle = nullptr;  ///< Or a CUkernel.
  Dim3 grid = {};
  Dim3 block = {};
  uint32_t shared_bytes = 0;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
  std::optional<Dim3> cluster = {};
  bool cooperative = false;

  void take_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) cooperative = value.cooperative != 0;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x != 0)
      cluster = Dim3{value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
  }
};

/// The GPU must be idle for each of these, with the launch's context current. They throw Unchecked.
/// Fills in the launch, its warnings and its addresses, and returns where each buffer's bytes came from.
std::vector<capture::Origin> copy_inputs(const LaunchRequest& request, const std::string& name, const Code& code,
                                         uint64_t most_bytes, crosscheck::ObservedLaunch& observed);
void copy_changes(std::span<const capture::Origin> origins, crosscheck::ObservedLaunch& observed);

}  // namespace ptxrun::agent
