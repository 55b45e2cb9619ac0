#include "debug/line_step.h"

namespace ptxrun::debug {

LineStep::LineStep(const LineTables& tables, const StepRequest& request) : tables_(tables), request_(request) {
  if (request.start.function != nullptr) start_ = tables.of(*request.start.function).row_of(request.start);
}

std::optional<uint32_t> LineStep::end_at(Frame frame, uint32_t depth, Direction direction) {
  const bool enters_calls = request_.calls == Calls::kStepInto;
  if (depth > request_.depth && !enters_calls && !has_returned_) return std::nullopt;
  has_returned_ |= depth < request_.depth && direction == Direction::kForward;
  const LineTable& table = tables_.of(*frame.function);
  const uint32_t index = table.index_of(frame);
  if (!table.is_code(index)) return std::nullopt;
  const Row& innermost = *table.row_at(index);
  const auto in_frame_of = [&](const Row& row) { return innermost.level - row.level; };

  if (depth < request_.depth) {
    frame.inlined = table.calls_entered_at(index);
    frame = own_frame(frame);
    return table.row_of(frame)->is_own ? std::optional(frame.inlined) : std::nullopt;
  }

  const bool is_in_start =
      depth == request_.depth && frame.function == request_.start.function && start_ != nullptr && !has_returned_;
  const Row* const shared = is_in_start ? &shared_with_start(innermost) : nullptr;
  const bool has_stayed = is_in_start && shared->level == start_->level;
  if (has_stayed && (request_.leaves_start || (request_.only_later_lines && index <= table.index_of(request_.start))))
    return std::nullopt;
  const auto is_new = [&](const Row& row) {
    const Row* const old = is_in_start ? start_->at_level(row.level) : nullptr;
    return old == nullptr || old->line != row.line;
  };
  const bool stays_outside = is_in_start && !enters_calls && (has_stayed || shared->is_own);
  // A step forward comes to a line before the calls that it makes, and a step backward comes to those first.
  const Row* chosen = nullptr;
  for (const Row* row = stays_outside ? shared : &innermost; row != nullptr; row = row->caller) {
    if (!(row->is_own || (has_stayed && row == shared)) || !is_new(*row) || !table.begins_line(index, *row)) continue;
    if (chosen == nullptr || direction == Direction::kForward) chosen = row;
  }
  if (chosen != nullptr) return in_frame_of(*chosen);
  // An inlined call has returned to the middle of the line that made it.
  if (is_in_start && !has_stayed && shared->is_own && !is_new(*shared)) return in_frame_of(*shared);
  return std::nullopt;
}

const LineTable::Row& LineStep::shared_with_start(const Row& row) const {
  const Row* shared = row.at_level(std::min(row.level, start_->level));
  while (shared->level > 0 && shared->call != start_->at_level(shared->level)->call) shared = shared->caller;
  return *shared;
}

std::optional<Frame> step_in_place(const LineTable& table, Frame frame, Direction direction) {
  const uint32_t entered = table.calls_entered_at(table.index_of(frame));
  while (direction == Direction::kForward ? frame.inlined > 0 : frame.inlined < entered) {
    direction == Direction::kForward ? --frame.inlined : ++frame.inlined;
    if (table.row_of(frame)->is_own) return frame;
  }
  return std::nullopt;
}

}  // namespace ptxrun::debug
