#include "interp/sanitize/races/causality.h"

#include <algorithm>
#include <utility>

#include "interp/machine/cluster.h"

namespace ptxrun::sanitize {
namespace {

using machine::Block;
using machine::kWarpSize;
using machine::Site;
using machine::Step;
using machine::ThreadSet;
using Queue = Semantics::Queue;
using Role = Semantics::Role;

constexpr size_t kExpectedThreadsSlot = 2;  ///< Of a barrier's op.

size_t scopes_within(Scope scope) { return static_cast<size_t>(scope) + 1; }

/// What an arrival at an mbarrier or at the cluster's barrier passes on.
void arrive(BlockKnowledge& block, const ThreadSet& threads, bool releases, Scope reach, Knowledge& barrier) {
  if (releases) return block.pass_on(threads, barrier);
  threads.for_each([&](uint32_t thread) { barrier.known.join(block.fenced(thread, static_cast<size_t>(reach))); });
  Knowledge unreleased;
  block.pass_on(threads, unreleased);
  barrier.known.join_as_ended(unreleased.known);
}

}  // namespace

void Causality::on_launch(machine::Grid& grid) {
  *this = {};
  semantics_ = semantics_of(grid.config.kernel);
  for (const Semantics& each : semantics_) scopes_ |= 1U << static_cast<uint32_t>(each.scope);
  has_cluster_barrier_ = std::ranges::count(semantics_, Role::kClusterWait, &Semantics::role) > 0;
}

void Causality::on_block_start(Block& block) {
  const auto party = static_cast<Party>(parties_.size());
  parties_.push_back({block.index, party, party - block.rank});
  states_.insert_or_assign(&block, BlockState{{party, block.config.warps_per_block()}});
}

void Causality::on_block_end(Block& block) {
  const BlockState& state = state_of(block);
  const bool is_lost = !info(info(state.knowledge.party()).cluster).has_released;
  parties_[state.knowledge.party()].is_lost = is_lost;
  for (const auto& [key, party] : state.async_parties) parties_[party].is_lost = is_lost;
}

Causality::BlockState& Causality::find_state(const Block& block) {
  recent_block_ = &block;
  return *(recent_state_ = &states_.at(&block));
}

Causality::Phases& Causality::mbarrier_at(Block& block, const std::byte* at) {
  return state_of(*block.cluster.owner_of(at)).mbarriers[at];
}

Causality::Phases& Causality::cluster_barrier(Block& block) {
  return state_of(block.cluster.blocks.front()).cluster_barrier;
}

machine::SetBits Causality::scopes_in_use(Scope widest) const {
  return machine::SetBits(scopes_ & ((1U << scopes_within(widest)) - 1));
}

uint64_t Causality::audience(Party party, size_t scope) const {
  const std::array<uint64_t, kScopes> members = {party, info(party).cluster, 0};
  return members[scope] * kScopes + scope;
}

void Causality::read(BlockKnowledge& block, const ThreadSet& threads, const Semantics& access,
                     const Released& location) {
  for (const uint32_t scope : scopes_in_use(access.scope)) {
    const auto found = location.by_audience.find(audience(block.party(), scope));
    if (found == location.by_audience.end()) continue;
    const auto learning = [&](auto& knowledge) -> auto& {
      return access.acquires || access.is_ticket ? knowledge.known : knowledge.observed[scope];
    };
    // A loop that polls reads the same again and again.
    auto& [released, result] = last_reads_[scope];
    bool is_news = released != found->second;
    threads.for_each([&](uint32_t thread) { is_news = is_news || learning(block.of(thread)) != result; });
    if (!is_news) continue;
    released = found->second;
    block.update(threads, [&, &last = result](Knowledge& knowledge) {
      learning(knowledge).join(found->second);
      last = learning(knowledge);
    });
  }
}

void Causality::write(BlockKnowledge& block, uint32_t thread, const Semantics& access, bool is_atomic,
                      Released& location) {
  const uint64_t writer = uint64_t{block.party()} * machine::kMaxWarps * kWarpSize + thread;
  // Only atomics, and the releasing thread's own writes, carry an earlier release on.
  if (!is_atomic && location.last_releaser != writer) location.by_audience.clear();
  View own;
  if (access.releases) {
    own = block.view_of(thread);
    location.last_releaser = writer;
    parties_[info(block.party()).cluster].has_released |= access.scope == Scope::kDevice;
  }
  for (const uint32_t scope : scopes_in_use(access.scope)) {
    const View view = access.releases ? own : block.fenced(thread, scope);
    if (view) location.by_audience[audience(block.party(), scope)].join(view);
  }
}

void Causality::fence(BlockKnowledge& block, const ThreadSet& threads, const Semantics& fence) {
  const size_t scopes = scopes_within(fence.scope);
  if (fence.acquires) {
    block.update(threads, [&](Knowledge& knowledge) {
      for (size_t scope = 0; scope < scopes; ++scope)
        knowledge.known.join(std::exchange(knowledge.observed[scope], {}));
    });
  }
  if (!fence.releases) return;
  parties_[info(block.party()).cluster].has_released |= fence.scope == Scope::kDevice;
  block.fence(threads, scopes);
}

Party Causality::async_party(BlockState& state, Queue queue, bool reads, const std::byte* mbarrier) {
  // Only a bulk group can be waited for by halves.
  const bool is_read_half = reads && queue == Queue::kBulkCopies && mbarrier == nullptr;
  const auto [entry, is_new] =
      state.async_parties.try_emplace({queue, is_read_half, mbarrier}, static_cast<Party>(parties_.size()));
  if (is_new) parties_.push_back(info(state.knowledge.party()));
  return entry->second;
}

Causality::Groups& Causality::groups_of(BlockState& state, Queue queue, uint32_t thread) {
  return state.groups[thread << 2 | static_cast<uint32_t>(queue)];
}

Stamp Causality::issue(const Block& block, uint32_t thread, Queue queue, bool reads, const std::byte* mbarrier) {
  BlockState& state = state_of(block);
  const Party party = async_party(state, queue, reads, mbarrier);
  if (mbarrier == nullptr) return {party, groups_of(state, queue, thread).now};
  // All the work of one phase has one time.
  Phases& phases = state_of(*block.cluster.owner_of(mbarrier)).mbarriers[mbarrier];
  phases.arrived.known.accesses.raise(party, thread / kWarpSize, Lanes{1} << thread % kWarpSize, phases.count + 1);
  return {party, phases.count};
}

void Causality::use_groups(BlockState& state, const ThreadSet& threads, const Semantics& use) {
  threads.for_each([&](uint32_t thread) {
    Groups& groups = groups_of(state, use.queue, thread);
    if (use.role != Role::kWait) groups.committed.push_back(++groups.now);
    if (use.role == Role::kCommit || groups.committed.size() <= use.pending) return;
    const auto left = groups.committed.end() - use.pending;
    const uint32_t owner = owner_of_work(use.queue, thread);
    state.knowledge.update(only(thread), [&](Knowledge& knowledge) {
      for (const bool reads : {true, use.waits_for_reads})
        knowledge.known.accesses.raise(async_party(state, use.queue, reads), owner / kWarpSize,
                                       Lanes{1} << owner % kWarpSize, left[-1]);
    });
    if (!use.waits_for_reads) groups.committed.erase(groups.committed.begin(), left);
  });
}

void Causality::before(const Site& site, const Step& step) {
  const Semantics& meaning = semantics(site.number);
  if (meaning.role == Role::kOther || step.threads.empty()) return;
  BlockState& state = state_of(step.block);
  BlockKnowledge& block = state.knowledge;
  switch (meaning.role) {
    case Role::kFence: return fence(block, step.threads, meaning);
    case Role::kProxyFence:
      return step.threads.for_each([&](uint32_t thread) {
        block.update(only(thread),
                     [&](Knowledge& knowledge) { knowledge.known.proxied.join(block.view_of(thread).accesses); });
      });
    case Role::kClusterArrival:
      return arrive(block, step.threads, meaning.releases, Scope::kCluster, cluster_barrier(step.block).arrived);
    case Role::kCommit:
    case Role::kWait:
    case Role::kCommitAndWait: return use_groups(state, step.threads, meaning);
    default: return;
  }
}

void Causality::after(const Site& site, const Step& step) {
  const Role role = semantics(site.number).role;
  if (role == Role::kMbarrierTest) return wait_for_mbarriers(site, step);
  if (role != Role::kClusterWait) return;
  const Knowledge& completed = *cluster_barrier(step.block).completed;
  knowledge(step.block).update(step.threads, [&](Knowledge& knowledge) { knowledge.join(completed); });
}

void Causality::wait_for_mbarriers(const Site& site, const Step& step) {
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
    state.knowledge.update(same, [&](Knowledge& knowledge) {
      for (const auto& phase : phases) {
        if (semantics(site.number).acquires) {
          knowledge.join(*phase);
        } else {
          knowledge.observed.front().join(phase->known);
          knowledge.known.join_as_ended(phase->known);
        }
      }
    });
  }
}

void Causality::on_access(const Site& site, const Step& step, const machine::WarpAccess& access) {
  const Semantics& meaning = semantics(site.number);
  if (!meaning.is_mbarrier()) return;
  BlockState& state = state_of(step.block);
  for (const uint32_t lane : machine::SetBits(access.lanes)) {
    const uint32_t thread = access.warp * kWarpSize + lane;
    Phases& phases = mbarrier_at(step.block, access.at[lane]);
    if (meaning.role == Role::kMbarrierTest) {
      state.tested.resize(step.block.config.threads.volume());
      state.tested[thread] = {phases.completed, phases.current};
    } else if (meaning.role == Role::kMbarrierInit) {
      phases = {.count = phases.count + 1};
    } else if (meaning.role == Role::kMbarrierChange) {
      const bool is_own = step.block.cluster.owner_of(access.at[lane]) == &step.block;
      arrive(state.knowledge, only(thread), meaning.releases && (is_own || meaning.reaches_cluster),
             is_own ? Scope::kBlock : Scope::kCluster, phases.arrived);
    } else {
      state.knowledge.pass_on(only(thread), phases.arrived);
      phases.arrived.known.accesses.raise(async_party(state, Queue::kCopies, false), access.warp, Lanes{1} << lane,
                                          ++groups_of(state, Queue::kCopies, thread).now);
    }
  }
}

// A barrier waits for a thread until it arrives or exits.
void Causality::on_exit(Block& block, const ThreadSet& threads) {
  if (has_cluster_barrier_) knowledge(block).pass_on(threads, cluster_barrier(block).arrived);
}

void Causality::on_collective(Block& block, std::span<const machine::Participants> parties) {
  const machine::Participants& first = parties.front();
  if (semantics(first.position.op().site->number).role != Role::kWarpBarrier)
    return knowledge(block).meet(first.warp, first.members);
  if (first.members == machine::kAllLanes) return knowledge(block).synchronize_warp(first.warp);
  knowledge(block).synchronize(ThreadSet::of(first.warp, first.members));
}

void Causality::on_barrier_arrival(Block& block, uint32_t barrier, const machine::Group& group) {
  BlockState& state = state_of(block);
  state.knowledge.pass_on(group.threads, state.arrivals[barrier]);
}

void Causality::on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) {
  BlockState& state = state_of(block);
  const auto arrivals = state.arrivals.extract(barrier);
  if (waiting.empty()) return;
  const auto& [position, threads] = waiting.front();
  const uint32_t expected =
      position.activation->registers.read32(position.op().slots[kExpectedThreadsSlot], threads.first_thread());
  if (!arrivals && (expected == 0 || expected >= block.config.threads.volume()))
    return state.knowledge.synchronize_block();
  // A warp arrives once its other lanes have exited.
  ThreadSet warps;
  for (const machine::Group& group : waiting) {
    for (const uint32_t warp : group.threads.warps()) warps.assign(warp, machine::kAllLanes);
  }
  state.knowledge.synchronize(warps, arrivals ? arrivals.mapped() : Knowledge());
}

void Causality::on_cluster_barrier(machine::Cluster& cluster) { cluster_barrier(cluster.blocks.front()).complete(); }

void Causality::on_mbarrier_phase(Block& owner, const std::byte* mbarrier) {
  state_of(owner).mbarriers[mbarrier].complete();
}

}  // namespace ptxrun::sanitize
