#include "debug/inspect/thread_groups.h"

#include <algorithm>

#include "interp/machine/cluster.h"
#include "interp/ops/control.h"

namespace ptxrun::debug {
namespace {

using machine::Block;
using machine::Position;
using machine::ThreadSet;
using State = ThreadGroup::State;

/// Skips the ops that stand for no instruction of the source.
Position at_next_instruction(Position position) {
  for (;;) {
    const auto* const jump = position.op().site == nullptr ? position.op().get_if<ops::Jump>() : nullptr;
    if (jump == nullptr && !position.op().ends_site) break;
    position.pc = jump != nullptr ? jump->target : position.pc + 1;
  }
  return position;
}

}  // namespace

std::vector<ThreadGroup> groups_of(Block& block) {
  std::vector<ThreadGroup> groups;
  ThreadSet left = block.alive();
  const auto add = [&](State state, Position position, ThreadSet threads, std::string awaited = {}) {
    // A fault may leave a thread in two groups.
    threads = threads.common_with(left);
    if (threads.empty()) return;
    left.remove(threads);
    const auto alike = std::ranges::find_if(groups, [&](const ThreadGroup& each) {
      return each.state == state && each.position == position && each.awaited == awaited;
    });
    if (alike != groups.end()) return alike->threads.add(threads);
    groups.push_back({state, position, threads, std::move(awaited)});
  };
  add(State::kRunning, block.here(), block.scheduler.running().threads);
  const std::vector<machine::Group>& ready = block.scheduler.ready();
  for (auto group = ready.rbegin(); group != ready.rend(); ++group)
    add(State::kReady, at_next_instruction(group->position), group->threads);
  for (const machine::DeferredGroup& group : block.scheduler.deferred())
    add(State::kDeferred, at_next_instruction(group.position), group.threads);
  for (machine::Blocked& blocked : block.cluster.blocked(block))
    add(State::kBlocked, blocked.position, blocked.threads, std::move(blocked.reason));
  // A fault may also leave a thread in no group.
  add(State::kRunning, block.here(), left);

  ThreadSet exited = ThreadSet::first(static_cast<uint32_t>(block.config.threads.volume()));
  exited.remove(block.alive());
  if (!exited.empty()) groups.push_back({State::kExited, {}, exited});
  return groups;
}

ThreadGroup group_of(Block& block, uint32_t thread) {
  // Conditions ask for thread after thread, and nearly all are running.
  const ThreadSet& running = block.scheduler.running().threads;
  if (running.has(thread)) return {State::kRunning, block.here(), running};
  for (ThreadGroup& group : groups_of(block)) {
    if (group.threads.has(thread)) return std::move(group);
  }
  return {};
}

std::string describe_state(const ThreadGroup& group) {
  switch (group.state) {
    case State::kRunning: return "running";
    case State::kReady: return "ready, waiting for its turn";
    case State::kDeferred: return "looping, and put off while others run";
    case State::kBlocked: return "waiting for " + group.awaited;
    default: return "exited";
  }
}

std::vector<Position> call_stack(Position position) {
  std::vector<Position> stack;
  for (; position.activation != nullptr; position = position.caller()) stack.push_back(position);
  return stack;
}

ThreadView view_of(Symbols& symbols, Block& block, uint32_t thread, size_t frame, uint32_t inlined) {
  Position position = group_of(block, thread).position;
  for (; frame > 0 && position.activation != nullptr && position.activation->caller != nullptr; --frame)
    position = position.caller();
  return {&symbols, &block.grid, &block, thread, position, inlined};
}

ThreadView seen_from(const ThreadView& view, uint32_t thread) {
  ThreadView other = view_of(*view.symbols, *view.block, thread);
  if (view.position.activation == nullptr) return other;
  const machine::Activation* call = other.position.activation;
  while (call != nullptr && call != view.position.activation) call = call->caller;
  other.position = call != nullptr ? view.position : Position();
  other.inlined = view.inlined;
  return other;
}

}  // namespace ptxrun::debug
