#pragma once

#include <map>

#include "interp/observe/requests.h"
#include "interp/observe/tally.h"

namespace ptxrun::observe {

/// Collects the Counts and the worst requests of one kernel's instructions.
class Counter final : public machine::Observer {
 public:
  /// Comes before the first launch.
  void prepare(const machine::Kernel& kernel, std::span<const Part> parts);
  /// Adds what it has collected to a tally of the same parts, and forgets it.
  void move_into(Tally& tally);

  machine::Interest interest_in(const machine::Site& site) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;

 private:
  struct Collected {
    Counts counts;
    std::unique_ptr<WorstRequests> worst;
  };
  struct CountedFunction {
    size_t first = 0;  ///< The number of its first instruction.
    bool is_of_toolkit = false;
    std::map<const ir::Instruction*, size_t> by_call;  ///< The same in its other parts.
  };
  /// One warp's touches, which may be announced a lane at a time.
  struct OpenRequest {
    const ir::Instruction* instruction = nullptr;
    size_t number = 0;
    Dim3 block;
    uint32_t warp = 0;
    std::vector<Touch> touches;
  };

  /// The instruction's number among those of all the parts.
  size_t number_of(const machine::Site& site, const machine::Step& step) const;
  std::vector<Touch>& request_of(const machine::Site& site, const machine::Step& step, uint32_t warp);
  void count_request();
  void keep_if_worst(Request::Space space, Cost cost, uint32_t lanes_per_group);

  std::vector<CountedFunction> functions_;  ///< By Code::number.
  std::vector<bool> is_branch_;             ///< By Site::number.
  std::vector<Collected> collected_;
  std::vector<size_t> used_;  ///< The instructions that have run.
  OpenRequest request_;
  std::vector<Touch> in_space_;  ///< Those of its touches that are being counted.
};

}  // namespace ptxrun::observe
