#pragma once

#include "dropin/driver/work.h"

namespace ptxrun::dropin {

/// The host's memory that submitted work names. If that work has to wait, then the host's accesses to this memory are
/// recorded until this is destroyed, so that the work can be checked against them.
class PendingWork {
 public:
  /// Null without the sanitizer.
  static std::shared_ptr<PendingWork> make();

  PendingWork() = default;
  ~PendingWork();
  PendingWork(const PendingWork&) = delete;
  PendingWork& operator=(const PendingWork&) = delete;

  /// `work` is a variant with at least a KernelLaunch, a Copy and a Memset.
  void add(const auto& work) {
    if (const auto* const launch = std::get_if<KernelLaunch>(&work)) add_arguments(*launch);
    if (const auto* const copy = std::get_if<Copy>(&work)) add_ends(*copy);
    if (const auto* const fill = std::get_if<Memset>(&work)) add_address(fill->dst);
  }

 private:
  void add_arguments(const KernelLaunch& launch);
  void add_ends(const Copy& copy);
  void add_address(CUdeviceptr address);

  std::vector<CUdeviceptr> allocations_;
};

}  // namespace ptxrun::dropin
