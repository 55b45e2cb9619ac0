#pragma once

#include "interp/observe/counter.h"

namespace ptxrun::observe {

/// Takes the counts of one kernel's launches, until they are moved to its Tally.
class Meter {
 public:
  explicit Meter(bool takes_profile) : takes_profile_(takes_profile) {}

  /// Adds its observer, if it needs one.
  void join(std::vector<machine::Observer*>& observers);
  /// Comes before the first launch. The kernel must be counted, and for a profile observed too.
  void prepare(const machine::Kernel& kernel);
  /// For each launch to add to.
  std::span<uint64_t> counters() { return counters_; }

  /// Returns a tally that fits the kernel.
  Tally make_tally(const Tally::Allocate& allocate = Tally::private_memory) const {
    return {parts_, takes_profile_, allocate};
  }
  const std::vector<Part>& parts() const { return parts_; }
  /// Comes after each launch, however it has ended.
  void move_into(Tally& tally, const KernelProfile::Shape& launch);

 private:
  bool takes_profile_;
  std::vector<Part> parts_;
  std::vector<uint64_t> counters_;
  Counter counter_;
};

}  // namespace ptxrun::observe
