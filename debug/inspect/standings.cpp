#include "debug/inspect/standings.h"

#include <algorithm>

#include "interp/machine/cluster.h"
#include "interp/ops/control.h"

namespace ptxrun::debug {
namespace {

using machine::Block;
using machine::Position;
using machine::ThreadSet;
using State = Standing::State;

/// Past the ops that stand for no instruction of the source.
Position at_next_instruction(Position position) {
  for (;;) {
    const auto* const jump = position.op().site == nullptr ? position.op().get_if<ops::Jump>() : nullptr;
    if (jump == nullptr && !position.op().ends_site) break;
    position.pc = jump != nullptr ? jump->target : position.pc + 1;
  }
  return position;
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
  for (const machine::DeferredGroup& group : block.scheduler.deferred())
    add(State::kPutOff, at_next_instruction(group.position), group.threads);
  for (machine::Blocked& blocked : block.cluster.blocked(block))
    add(State::kBlocked, blocked.position, blocked.threads, std::move(blocked.reason));
  // Or in none.
  add(State::kRunning, block.here(), left);

  ThreadSet exited = ThreadSet::first(static_cast<uint32_t>(block.config.threads.volume()));
  exited.remove(block.alive());
  if (!exited.empty()) standings.push_back({State::kExited, {}, exited});
  return standings;
}

Standing standing_of(Block& block, uint32_t thread) {
  // Conditions ask for thread after thread, and nearly all are running.
  const ThreadSet& running = block.scheduler.running().threads;
  if (running.has(thread)) return {State::kRunning, block.here(), running};
  for (Standing& standing : standings_of(block)) {
    if (standing.threads.has(thread)) return std::move(standing);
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
  for (; position.activation != nullptr; position = position.caller()) stack.push_back(position);
  return stack;
}

Viewpoint viewpoint_of(Symbols& symbols, Block& block, uint32_t thread, size_t frame) {
  Position position = standing_of(block, thread).position;
  for (; frame > 0 && position.activation != nullptr && position.activation->caller != nullptr; --frame)
    position = position.caller();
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

}  // namespace ptxrun::debug
