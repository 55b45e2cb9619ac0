#include "interp/sanitize/races/happens_before.h"

#include "interp/sanitize/divergence/assumed_members.h"

namespace ptxrun::sanitize {
namespace {

constexpr size_t kExpectedThreadsSlot = 2;  ///< The slot of a barrier's op that holds its thread count.

size_t scopes_within(Scope scope) { return static_cast<size_t>(scope) + 1; }

/// Arrives at an mbarrier or at the cluster's barrier. With no release, only what a fence has released is passed on.
void arrive(BlockClocks& block, const ThreadSet& threads, bool releases, Scope reach, ThreadClocks& barrier) {
  if (releases) return block.release_into(threads, barrier);
  barrier.ordered.join(block.fenced(threads, static_cast<size_t>(reach)));
  ThreadClocks unreleased;
  block.release_into(threads, unreleased);
  barrier.ordered.join_as_completed(unreleased.ordered);
}

}  // namespace

void HappensBefore::on_launch(Grid& grid) {
  *this = {};
  semantics_ = &grid.config.kernel.analysis<KernelSemantics>();
  assumed_members_ = &grid.config.kernel.analysis<AssumedMembers>();
}

machine::Interest HappensBefore::interest_in(const Site& site) {
  using enum Effect;
  const Semantics& semantics = semantics_at(site.number);
  return {.before = semantics.has(kFence, kProxyFence, kCluster, kCommit, kWait),
          .after = semantics.has(kWait) && (semantics.is_mbarrier || semantics.has(kCluster)),
          .accesses = semantics.is_mbarrier};
}

void HappensBefore::on_block_start(Block& block) {
  const auto agent = static_cast<Agent>(agents_.size());
  agents_.push_back({block.index, agent, agent - block.rank});
  states_.insert_or_assign(&block, BlockState{{agent, block.config.warps_per_block()}});
}

void HappensBefore::on_block_end(Block& block) {
  const BlockState& state = state_of(block);
  const bool is_never_ordered = !info(info(state.clocks.agent()).cluster).has_released;
  agents_[state.clocks.agent()].is_never_ordered = is_never_ordered;
  for (const auto& [key, agent] : state.async_agents) agents_[agent].is_never_ordered = is_never_ordered;
}

HappensBefore::Phases& HappensBefore::mbarrier_at(const Block& block, const std::byte* at) {
  return state_of(*block.cluster.owner_of(at)).mbarriers[at];
}

HappensBefore::Phases& HappensBefore::cluster_barrier(Block& block) {
  return state_of(block.cluster.blocks.front()).cluster_barrier;
}

SetBits HappensBefore::scopes_in_use(Scope widest) const {
  return SetBits(semantics_->scopes & ((1U << scopes_within(widest)) - 1));
}

uint64_t HappensBefore::scope_instance(Agent agent, size_t scope) const {
  const std::array<uint64_t, kScopes> members = {agent, info(agent).cluster, 0};
  return members[scope] * kScopes + scope;
}

void HappensBefore::read(BlockClocks& block, const ThreadSet& threads, const Semantics& access,
                         const ReleaseSequence& location) {
  for (const uint32_t scope : scopes_in_use(access.scope)) {
    const auto found = location.by_scope_instance.find(scope_instance(block.agent(), scope));
    if (found == location.by_scope_instance.end()) continue;
    const auto target = [&](auto& clocks) -> auto& {
      return access.has(Effect::kAcquire) || access.is_ticket ? clocks.ordered : clocks.observed[scope];
    };
    // A loop that polls reads the same view again and again.
    LastRead& last = last_reads_[scope];
    bool is_new = last.released != found->second;
    threads.for_each([&](uint32_t thread) { is_new = is_new || target(block.of(thread)) != last.result; });
    if (!is_new) continue;
    last.released = found->second;
    block.update(threads, [&](ThreadClocks& clocks) {
      target(clocks).join(found->second);
      last.result = target(clocks);
    });
  }
}

void HappensBefore::write(BlockClocks& block, const ThreadSet& threads, const Semantics& access, bool is_atomic,
                          ReleaseSequence& location) {
  const uint64_t writer = uint64_t{block.agent()} * kMaxWarps * kWarpSize + threads.first_thread();
  // Only atomics, and the releasing thread's own writes, continue a release sequence.
  if (!is_atomic && location.last_releaser != writer) location.by_scope_instance.clear();
  View own;
  if (access.has(Effect::kRelease)) {
    own = block.view_of(threads);
    location.last_releaser = writer;
    agents_[info(block.agent()).cluster].has_released |= access.scope == Scope::kDevice;
  }
  for (const uint32_t scope : scopes_in_use(access.scope)) {
    const View view = access.has(Effect::kRelease) ? own : block.fenced(threads, scope);
    if (view) location.by_scope_instance[scope_instance(block.agent(), scope)].join(view);
  }
}

void HappensBefore::fence(BlockClocks& block, const ThreadSet& threads, const Semantics& fence) {
  const size_t scopes = scopes_within(fence.scope);
  if (fence.has(Effect::kAcquire)) {
    block.update(threads, [&](ThreadClocks& clocks) {
      for (size_t scope = 0; scope < scopes; ++scope) clocks.ordered.join(std::exchange(clocks.observed[scope], {}));
    });
  }
  if (!fence.has(Effect::kRelease)) return;
  agents_[info(block.agent()).cluster].has_released |= fence.scope == Scope::kDevice;
  block.fence(threads, scopes);
}

Agent HappensBefore::async_agent(BlockState& state, Queue queue, bool reads, const std::byte* mbarrier) {
  // Only the reads of a bulk group can be waited for apart from its writes.
  const bool is_read_half = reads && queue == Queue::kBulkCopies && mbarrier == nullptr;
  const auto [entry, is_new] =
      state.async_agents.try_emplace({queue, is_read_half, mbarrier}, static_cast<Agent>(agents_.size()));
  if (is_new) agents_.push_back(info(state.clocks.agent()));
  return entry->second;
}

HappensBefore::Groups& HappensBefore::groups_of(BlockState& state, Queue queue, uint32_t thread) {
  return state.groups[thread << 3 | static_cast<uint32_t>(queue)];
}

Epoch HappensBefore::issue(const Block& block, uint32_t thread, Queue queue, bool reads, const std::byte* mbarrier) {
  BlockState& state = state_of(block);
  const Agent agent = async_agent(state, queue, reads, mbarrier);
  if (mbarrier == nullptr) return {agent, groups_of(state, queue, thread).now};
  // All the work of one phase has one time.
  Phases& phases = mbarrier_at(block, mbarrier);
  phases.arrived.ordered.accesses.raise(agent, thread / kWarpSize, lane_bit(thread), phases.count + 1);
  return {agent, phases.count};
}

void HappensBefore::use_groups(const Site& site, const Step& step) {
  const Semantics& use = semantics_at(site.number);
  const ir::Operand* const operand = site.instruction->operand("pending");
  const auto pending = static_cast<uint32_t>(operand != nullptr ? operand->values.front().bits : 0);
  const bool only_reads = site.instruction->has(Modifier::kRead);
  BlockState& state = state_of(step.block);
  step.threads.for_each([&](uint32_t thread) {
    Groups& groups = groups_of(state, use.queue, thread);
    if (use.has(Effect::kCommit)) groups.committed.push_back(++groups.now);
    if (!use.has(Effect::kWait) || groups.committed.size() <= pending) return;
    const auto left = groups.committed.end() - pending;
    const uint32_t owner = owner_of_work(use.queue, thread);
    state.clocks.update(ThreadSet::only(thread), [&](ThreadClocks& clocks) {
      for (const bool reads : {true, only_reads})
        clocks.ordered.accesses.raise(async_agent(state, use.queue, reads), owner / kWarpSize, lane_bit(owner),
                                      left[-1]);
    });
    if (!only_reads) groups.committed.erase(groups.committed.begin(), left);
  });
}

void HappensBefore::before(const Site& site, const Step& step) {
  using enum Effect;
  const Semantics& semantics = semantics_at(site.number);
  if (step.threads.empty()) return;
  BlockClocks& block = clocks_of(step.block);
  if (semantics.queue != Queue::kNone) return use_groups(site, step);
  if (semantics.has(kFence)) return fence(block, step.threads, semantics);
  if (semantics.has(kCluster) && semantics.has(kArrive))
    return arrive(block, step.threads, semantics.has(kRelease), Scope::kCluster, cluster_barrier(step.block).arrived);
  if (!semantics.has(kProxyFence) || !semantics.has(kAsyncProxy)) return;
  step.threads.for_each([&](uint32_t thread) {
    block.update(ThreadSet::only(thread), [&](ThreadClocks& clocks) {
      clocks.ordered.proxy_fenced.join(block.view_of(ThreadSet::only(thread)).accesses);
    });
  });
}

void HappensBefore::after(const Site& site, const Step& step) {
  const Semantics& semantics = semantics_at(site.number);
  if (semantics.is_mbarrier) return wait_for_mbarriers(site, step);
  const ThreadClocks& completed = *cluster_barrier(step.block).completed;
  clocks_of(step.block).update(step.threads, [&](ThreadClocks& clocks) { clocks.join(completed); });
}

void HappensBefore::wait_for_mbarriers(const Site& site, const Step& step) {
  const ir::Register* const result = site.instruction->operands.front().values.front().reg;
  BlockState& state = state_of(step.block);
  for (ThreadSet left = step.registers.holding(step.block.config.kernel.slot_of(*result, *site.code), step.threads);
       !left.empty();) {
    const auto& phases = state.tested[left.first_thread()];
    ThreadSet same;
    left.for_each([&](uint32_t thread) {
      if (state.tested[thread] == phases) same.add(thread);
    });
    left.remove(same);
    state.clocks.update(same, [&](ThreadClocks& clocks) {
      for (const auto& phase : phases) {
        if (semantics_at(site.number).has(Effect::kAcquire)) {
          clocks.join(*phase);
        } else {
          clocks.observed.front().join(phase->ordered);
          clocks.ordered.join_as_completed(phase->ordered);
        }
      }
    });
  }
}

void HappensBefore::on_access(const Site& site, const Step& step, const WarpAccess& access) {
  const Semantics& semantics = semantics_at(site.number);
  BlockState& state = state_of(step.block);
  for (const uint32_t lane : SetBits(access.lanes)) {
    const uint32_t thread = access.warp * kWarpSize + lane;
    Phases& phases = mbarrier_at(step.block, access.at[lane]);
    if (semantics.has(Effect::kWait)) {
      state.tested.resize(step.block.config.threads.volume());
      state.tested[thread] = {phases.completed, phases.current};
    } else if (semantics.stores) {
      phases = {.count = phases.count + 1};
    } else if (!semantics.has(Effect::kAsync)) {
      const bool is_own = step.block.cluster.owner_of(access.at[lane]) == &step.block;
      arrive(state.clocks, ThreadSet::only(thread),
             semantics.has(Effect::kRelease) && (is_own || site.instruction->has(Modifier::kCluster)),
             is_own ? Scope::kBlock : Scope::kCluster, phases.arrived);
    } else {
      state.clocks.release_into(ThreadSet::only(thread), phases.arrived);
      const Queue queue = semantics.has(Effect::kTensorQueue) ? Queue::kTensorCore : Queue::kCopies;
      phases.arrived.ordered.accesses.raise(async_agent(state, queue, false), access.warp, Lanes{1} << lane,
                                            ++groups_of(state, queue, thread).now);
    }
  }
}

// A barrier waits for a thread until it arrives or exits.
void HappensBefore::on_exit(Block& block, const ThreadSet& threads) {
  if (semantics_->has_cluster_barrier) clocks_of(block).release_into(threads, cluster_barrier(block).arrived);
}

void HappensBefore::on_collective(Block& block, std::span<const machine::Participants> participants) {
  const machine::Participants& first = participants.front();
  if (!first.position.op().instruction->has(Effect::kBarrier))
    return clocks_of(block).run_collective(first.warp, first.members);
  // Which lanes `__syncwarp(__activemask())` finds together is a matter of chance.
  if (assumed_members_->source_for(*first.position.op().site) != nullptr) return;
  if (first.members == kAllLanes) return clocks_of(block).synchronize_warp(first.warp);
  clocks_of(block).synchronize(ThreadSet::of(first.warp, first.members));
}

void HappensBefore::on_barrier_arrival(Block& block, uint32_t barrier, const machine::Group& group) {
  clocks_of(block).release_into(group.threads, state_of(block).arrivals[barrier]);
}

void HappensBefore::on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) {
  BlockState& state = state_of(block);
  const auto arrivals = state.arrivals.extract(barrier);
  if (waiting.empty()) return;
  const auto& [position, threads] = waiting.front();
  const uint32_t expected =
      position.activation->registers.read32(position.op().slots[kExpectedThreadsSlot], threads.first_thread());
  if (!arrivals && (expected == 0 || expected >= block.config.threads.volume()))
    return state.clocks.synchronize_block();
  // A warp arrives once its other lanes have exited.
  ThreadSet warps;
  for (const machine::Group& group : waiting) {
    for (const uint32_t warp : group.threads.warps()) warps.assign(warp, kAllLanes);
  }
  state.clocks.synchronize(warps, arrivals ? arrivals.mapped() : ThreadClocks());
}

void HappensBefore::on_cluster_barrier(machine::Cluster& cluster) {
  cluster_barrier(cluster.blocks.front()).complete();
}

void HappensBefore::on_mbarrier_phase(Block& owner, const std::byte* mbarrier) {
  state_of(owner).mbarriers[mbarrier].complete();
}

}  // namespace ptxrun::sanitize
