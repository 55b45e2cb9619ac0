#pragma once

#include <functional>

#include "interp/observe/trace_filter.h"
#include "interp/observe/trace_line.h"

namespace ptxrun::observe {

/// Passes on a line for each warp instruction, as soon as it is complete.
class Tracer final : public machine::Observer {
 public:
  Tracer(TraceFilter filter, std::function<void(const TraceLine&)> write)
      : filter_(std::move(filter)), write_(std::move(write)) {}

  void on_launch(machine::Grid& grid) override;
  void on_finish(machine::Grid& grid) override;
  void on_fault(machine::Grid& grid, const Fault& fault) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void after(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_copy(const machine::Site& site, const machine::Step& step, const machine::AsyncCopy& copy) override;
  void on_tensor_access(const machine::Site& site, const machine::Step& step,
                        const machine::TensorAccess& access) override;

 private:
  /// The site as the block has come to it. Null if the filters leave it out.
  const TracedInstruction* traced(const machine::Site& site, const machine::Block& block);
  bool takes(const machine::Site& site, const machine::Block& block);
  void open(const machine::Site& site, const machine::Step& step, const machine::ThreadSet& present,
            TraceLine::State state);
  /// The open lines if they hold the step's threads. Otherwise it flushes them, and opens new ones.
  std::vector<TraceLine>& lines_for(const machine::Site& site, const machine::Step& step);
  void touch(const machine::Site& site, const machine::Step& step, uint32_t warp, const auto& event);
  void flush();

  TraceFilter filter_;
  std::function<void(const TraceLine&)> write_;
  machine::ThreadSet threads_;
  std::vector<bool> is_own_;  ///< By site: whether it has a line of the user's own source.
  /// By the site, and the user's call that it is inside if it is not their own.
  std::map<std::pair<const machine::Site*, const machine::Site*>, std::optional<TracedInstruction>> instructions_;

  // The instruction being run, for each of its warps.
  const machine::Site* site_ = nullptr;
  const machine::Block* block_ = nullptr;
  std::vector<TraceLine> lines_;
};

}  // namespace ptxrun::observe
