#include "debug/inspect/standings.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/machine/cluster.h"
#include "interp/ops/control.h"

namespace ptxrun::debug {
namespace {

using machine::Block;
using machine::kWarpSize;
using machine::Lanes;
using machine::Position;
using machine::ThreadSet;
using State = Standing::State;

bool has(const ThreadSet& threads, uint32_t thread) {
  return (threads[thread / kWarpSize] >> thread % kWarpSize & 1) != 0;
}

/// Past the ops that stand for no instruction of the source.
Position at_next_instruction(Position position) {
  while (position.op().ends_site || (position.op().site == nullptr && position.op().run == ops::branch)) {
    const machine::Op& op = position.op();
    position.pc = op.ends_site ? position.pc + 1 : op.parameters<ops::BranchTargets>().targets->front();
  }
  return position;
}

std::string format_place(Position position) {
  const Fault::Frame frame = machine::frame_at(position);
  const std::string inside = position.activation->caller != nullptr ? " in " + frame.function : "";
  if (position.op().instruction == nullptr) return "the end of " + frame.function;
  return fmt::format("line {}{}{}", frame.line, inside, frame.source.empty() ? "" : " (" + frame.source + ")");
}

/// "lanes 0-15", "line 12", "running".
using Row = std::array<std::string, 3>;

std::vector<Row> rows_of(const std::vector<Standing>& standings, uint32_t warp) {
  std::vector<const Standing*> present;
  for (const Standing& standing : standings) {
    if (standing.threads[warp] != 0) present.push_back(&standing);
  }
  std::ranges::sort(present, {}, [&](const Standing* each) { return machine::lowest(each->threads[warp]); });
  std::vector<Row> rows;
  for (const Standing* standing : present) {
    const Lanes lanes = standing->threads[warp];
    rows.push_back({fmt::format("lane{} {}", machine::count(lanes) > 1 ? "s" : "", format_lanes(lanes)),
                    standing->state == State::kExited ? "" : format_place(standing->position),
                    describe_state(*standing)});
  }
  return rows;
}

/// Its columns are aligned, and the chosen row is starred.
std::string format_table(const std::vector<std::vector<std::string>>& rows, size_t chosen) {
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
size_t chosen_row(const std::vector<Standing>& standings, const Viewpoint& view) {
  const auto first_lane = [&](const Standing& each) { return machine::lowest(each.threads[view.warp()]); };
  const auto own =
      std::ranges::find_if(standings, [&](const Standing& each) { return has(each.threads, view.thread); });
  return std::ranges::count_if(standings, [&](const Standing& each) { return first_lane(each) < first_lane(*own); });
}

}  // namespace

std::vector<Standing> standings_of(Block& block) {
  std::vector<Standing> standings;
  ThreadSet left = block.alive();
  const auto add = [&](State state, Position position, ThreadSet threads, std::string awaited = {}) {
    // A fault may leave a thread in two groups.
    threads = threads.common_with(left);
    if (threads.empty()) return;
    left.remove(threads);
    const auto alike = std::ranges::find_if(standings, [&](const Standing& each) {
      return each.state == state && each.position == position && each.awaited == awaited;
    });
    if (alike != standings.end()) return alike->threads.add(threads);
    standings.push_back({state, position, threads, std::move(awaited)});
  };
  add(State::kRunning, block.here(), block.scheduler.running().threads);
  const std::vector<machine::Group>& ready = block.scheduler.ready();
  for (auto group = ready.rbegin(); group != ready.rend(); ++group)
    add(State::kReady, at_next_instruction(group->position), group->threads);
  for (const machine::Group& group : block.scheduler.put_off())
    add(State::kPutOff, at_next_instruction(group.position), group.threads);
  for (machine::Blocked& blocked : block.cluster.blocked(block))
    add(State::kBlocked, blocked.position, blocked.threads, std::move(blocked.reason));
  // Or in none.
  add(State::kRunning, block.here(), left);

  ThreadSet exited = ThreadSet::first(static_cast<uint32_t>(block.grid.threads.volume()));
  exited.remove(block.alive());
  if (!exited.empty()) standings.push_back({State::kExited, {}, exited});
  return standings;
}

Standing standing_of(Block& block, uint32_t thread) {
  // Conditions ask for thread after thread, and nearly all are running.
  const ThreadSet& running = block.scheduler.running().threads;
  if (has(running, thread)) return {State::kRunning, block.here(), running};
  for (Standing& standing : standings_of(block)) {
    if (has(standing.threads, thread)) return std::move(standing);
  }
  return {};
}

std::string describe_state(const Standing& standing) {
  switch (standing.state) {
    case State::kRunning: return "running";
    case State::kReady: return "ready, waiting for its turn";
    case State::kPutOff: return "looping, and put off while others run";
    case State::kBlocked: return "waiting for " + standing.awaited;
    default: return "exited";
  }
}

std::vector<Position> call_stack(Position position) {
  std::vector<Position> stack;
  for (; position.activation != nullptr; position = {position.activation->caller, position.activation->call_pc})
    stack.push_back(position);
  return stack;
}

Viewpoint viewpoint_of(Symbols& symbols, Block& block, uint32_t thread, size_t frame) {
  Position position = standing_of(block, thread).position;
  for (; frame > 0 && position.activation != nullptr && position.activation->caller != nullptr; --frame)
    position = {position.activation->caller, position.activation->call_pc};
  return {&symbols, &block.grid, &block, thread, position};
}

Viewpoint seen_from(const Viewpoint& view, uint32_t thread) {
  Viewpoint other = viewpoint_of(*view.symbols, *view.block, thread);
  if (view.position.activation == nullptr) return other;
  const machine::Activation* call = other.position.activation;
  while (call != nullptr && call != view.position.activation) call = call->caller;
  other.position = call != nullptr ? view.position : Position();
  return other;
}

std::string format_lanes(Lanes lanes) {
  std::string text;
  while (lanes != 0) {
    const uint32_t first = machine::lowest(lanes);
    const auto length = static_cast<uint32_t>(std::countr_one(lanes >> first));
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (length > 1) text += fmt::format("-{}", first + length - 1);
    lanes &= ~static_cast<Lanes>(low_bits(first + length));
  }
  return text;
}

std::string format_divergence(const Viewpoint& view) {
  const std::vector<Standing> standings = standings_of(*view.block);
  std::vector<std::vector<std::string>> table;
  for (const Row& row : rows_of(standings, view.warp())) table.emplace_back(row.begin(), row.end());
  std::vector<Position> positions;
  for (const Standing& each : standings) {
    const bool counts = each.threads[view.warp()] != 0 && each.state != State::kExited;
    if (counts && std::ranges::count(positions, each.position) == 0) positions.push_back(each.position);
  }
  const std::string summary = positions.empty()       ? "has exited"
                              : positions.size() == 1 ? "is converged"
                                                      : fmt::format("has diverged {} ways", positions.size());
  return fmt::format("Warp {} {}.\n{}", view.warp(), summary, format_table(table, chosen_row(standings, view)));
}

std::string format_warps(const Viewpoint& view) {
  const std::vector<Standing> standings = standings_of(*view.block);
  const uint32_t warps = view.grid->warps_per_block();
  std::vector<std::vector<std::string>> table;
  size_t chosen = 0;
  for (uint32_t first = 0, end = 1; first < warps; first = end++) {
    const std::vector<Row> rows = rows_of(standings, first);
    while (end < warps && rows_of(standings, end) == rows) ++end;
    if (view.warp() >= first && view.warp() < end) chosen = table.size() + chosen_row(standings, view);
    const std::string name =
        end - first > 1 ? fmt::format("warps {}-{}", first, end - 1) : fmt::format("warp {}", first);
    for (const Row& row : rows) table.push_back({name, row[0], row[1], row[2]});
  }
  return format_table(table, chosen);
}

}  // namespace ptxrun::debug
