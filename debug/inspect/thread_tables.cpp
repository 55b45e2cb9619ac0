// The tables of `info lanes` and `info warps`.
#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/thread_groups.h"
#include "support/source_frame.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

using machine::Lanes;
using machine::Position;
using State = ThreadGroup::State;

std::string format_source_location(Position position) {
  std::vector<SourceFrame> frames;
  for (const Position call : call_stack(position))
    std::ranges::copy(machine::frame_at(call).source_frames, std::back_inserter(frames));
  const SourceFrame* const own = own_frame_among(frames);
  if (own == nullptr) return "in " + display_name(position.activation->code->function->name);
  return own->short_place() + (own != &frames.back() ? " in " + display_name(own->function) : "");
}

std::string format_location(Position position, bool in_source) {
  if (in_source) return format_source_location(position);
  const Fault::Frame frame = machine::frame_at(position);
  const std::string inside = position.activation->caller != nullptr ? " in " + frame.function : "";
  if (position.op().instruction == nullptr) return "the end of " + frame.function;
  const SourceFrame* const own = own_frame_among(frame.source_frames);
  return fmt::format("line {}{}{}", frame.line, inside,
                     own == nullptr || own->is_approximate ? "" : " (" + own->place() + ")");
}

/// "lanes 0-15", "line 12", "running".
using Row = std::vector<std::string>;

std::vector<Row> rows_of(const std::vector<ThreadGroup>& groups, uint32_t warp, bool in_source) {
  std::vector<const ThreadGroup*> current;
  for (const ThreadGroup& group : groups) {
    if (group.threads[warp] != 0) current.push_back(&group);
  }
  std::ranges::sort(current, {}, [&](const ThreadGroup* each) { return machine::lowest(each->threads[warp]); });
  std::vector<Row> rows;
  for (const ThreadGroup* group : current) {
    const Lanes lanes = group->threads[warp];
    rows.push_back({fmt::format("lane{} {}", machine::count(lanes) > 1 ? "s" : "", machine::format_lanes(lanes)),
                    group->state == State::kExited ? "" : format_location(group->position, in_source),
                    describe_state(*group)});
  }
  return rows;
}

/// Aligns the columns, and puts a star on the chosen row.
std::string format_table(const std::vector<Row>& rows, size_t chosen) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += &row == &rows[chosen] ? "*" : " ";
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{}{:{}}", i == 0 ? " " : "  ", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

/// Which of rows_of() has the chosen thread.
size_t chosen_row(const std::vector<ThreadGroup>& groups, const ThreadView& view) {
  const auto first_lane = [&](const ThreadGroup& each) { return machine::lowest(each.threads[view.warp()]); };
  const auto own = std::ranges::find_if(groups, [&](const ThreadGroup& each) { return each.threads.has(view.thread); });
  return std::ranges::count_if(groups, [&](const ThreadGroup& each) { return first_lane(each) < first_lane(*own); });
}

}  // namespace

std::string format_divergence(const ThreadView& view, bool in_source) {
  const std::vector<ThreadGroup> groups = groups_of(*view.block);
  const std::vector<Row> table = rows_of(groups, view.warp(), in_source);
  std::vector<Position> positions;
  for (const ThreadGroup& each : groups) {
    const bool counts = each.threads[view.warp()] != 0 && each.state != State::kExited;
    if (counts && std::ranges::count(positions, each.position) == 0) positions.push_back(each.position);
  }
  const std::string summary = positions.empty()       ? "has exited"
                              : positions.size() == 1 ? "is converged"
                                                      : fmt::format("has diverged {} ways", positions.size());
  return fmt::format("Warp {} {}.\n{}", view.warp(), summary, format_table(table, chosen_row(groups, view)));
}

std::string format_warps(const ThreadView& view, bool in_source) {
  const std::vector<ThreadGroup> groups = groups_of(*view.block);
  const uint32_t warps = view.grid->config.warps_per_block();
  std::vector<Row> table;
  size_t chosen = 0;
  for (uint32_t first = 0, end = 1; first < warps; first = end++) {
    const std::vector<Row> rows = rows_of(groups, first, in_source);
    while (end < warps && rows_of(groups, end, in_source) == rows) ++end;
    if (view.warp() >= first && view.warp() < end) chosen = table.size() + chosen_row(groups, view);
    const std::string name =
        end - first > 1 ? fmt::format("warps {}-{}", first, end - 1) : fmt::format("warp {}", first);
    for (const Row& row : rows) table.push_back({name, row[0], row[1], row[2]});
  }
  return format_table(table, chosen);
}

}  // namespace ptxrun::debug
