#pragma once

#include "debug/line_table.h"
#include "debug/step_request.h"

namespace ptxrun::debug {

/// Decides where a step by source lines ends. An inlined call counts as any other, and a step enters only the user's
/// code.
class LineStep {
 public:
  LineStep(const LineTables& tables, const StepRequest& request);

  /// If the step may end as its thread is about to run this instruction: in which frame, as Frame::inlined counts.
  std::optional<uint32_t> end_at(Frame frame, uint32_t depth, Direction direction);

 private:
  using Row = LineTable::Row;

  /// The innermost of the rows of `row` that is in a call that the step began in.
  const Row& shared_with_start(const Row& row) const;

  const LineTables& tables_;
  const StepRequest& request_;
  const Row* start_ = nullptr;
  bool has_returned_ = false;  ///< To the toolkit, which may call the user's code again.
};

/// The frame that a step from `frame`, the innermost that is shown, reaches without running anything. Forward, that is
/// an inlined call which begins here. Backward, it is the caller of such a call.
std::optional<Frame> step_in_place(const LineTable& table, Frame frame, Direction direction);

}  // namespace ptxrun::debug
