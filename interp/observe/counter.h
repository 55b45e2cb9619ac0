#pragma once

#include "interp/observe/statistics.h"
#include "interp/observe/touches.h"

namespace ptxrun::observe {

/// Collects the Statistics of a launch, up to its end or its fault.
class Counter final : public machine::Observer {
 public:
  const Statistics& statistics() const { return statistics_; }

  void on_launch(machine::Grid& grid) override;
  void on_finish(machine::Grid& grid) override;
  void on_fault(machine::Grid& grid, const Fault& fault) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;

 private:
  struct Tally {
    bool is_branch = false;
    bool makes_requests = false;
    Counts counts;
  };

  /// The list in which to gather a warp's touches, which may be announced a lane at a time.
  std::vector<Touch>& request_of(const machine::Site& site, uint32_t warp);
  void count_request();

  std::vector<Tally> tallies_;  ///< By site.
  const machine::Site* requester_ = nullptr;
  uint32_t requesting_warp_ = 0;
  std::vector<Touch> request_;
  Statistics statistics_;
};

}  // namespace ptxrun::observe
