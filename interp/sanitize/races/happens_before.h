// Keeps every thread's clocks in step with the manual's causality order, through barriers, fences, releases and
// acquires, mbarriers and waits for asynchronous work. Asynchronous work is an agent of its own, so that not even the
// thread that issued it is ordered after it before a wait.
#pragma once

#include <utility>

#include "interp/sanitize/races/block_clocks.h"

namespace ptxrun::sanitize {

class AssumedMembers;

/// The agent that makes an access, and its time then.
struct Epoch {
  Agent agent;
  Time time;
};

/// A wgmma is one piece of work for the whole warpgroup, and is done when any of its warps has waited for it.
inline uint32_t owner_of_work(Queue queue, uint32_t thread) {
  constexpr uint32_t kWarpGroupSize = 4 * kWarpSize;
  return queue == Queue::kWgmma ? thread / kWarpGroupSize * kWarpGroupSize : thread;
}

/// What the strong writes to one location have released, as an acquire at each scope sees it.
struct ReleaseSequence {
  /// The only instance of the widest scope.
  static constexpr auto kWholeDevice = static_cast<uint64_t>(Scope::kDevice);

  std::unordered_map<uint64_t, View> by_scope_instance;
  uint64_t last_releaser = 0;
};

/// The happens-before relation of one launch, so far.
class HappensBefore final : public machine::Observer {
 public:
  struct AgentInfo {
    Dim3 block;
    Agent threads;                  ///< The agent of the block's own threads.
    Agent cluster;                  ///< The agent of the cluster's first block.
    bool has_released = false;      ///< The cluster has made a release of device scope.
    bool is_never_ordered = false;  ///< It has ended with no such release, so it happens before nothing.
  };

  const Semantics& semantics_at(uint32_t site) const { return (*semantics_)[site]; }
  const KernelSemantics& kernel() const { return *semantics_; }
  const AgentInfo& info(Agent agent) const { return agents_[agent]; }
  /// The narrowest scope that holds both.
  Scope distance(Agent a, Agent b) const {
    return info(a).threads == info(b).threads   ? Scope::kBlock
           : info(a).cluster == info(b).cluster ? Scope::kCluster
                                                : Scope::kDevice;
  }
  BlockClocks& clocks_of(const Block& block) { return state_of(block).clocks; }

  /// The epoch of work that is issued now. With no mbarrier to signal, it joins the thread's current group.
  Epoch issue(const Block& block, uint32_t thread, Queue queue, bool reads, const std::byte* mbarrier);

  /// The acquiring and the releasing half of a strong access.
  void read(BlockClocks& block, const ThreadSet& threads, const Semantics& access, const ReleaseSequence& location);
  void write(BlockClocks& block, const ThreadSet& threads, const Semantics& access, bool is_atomic,
             ReleaseSequence& location);

  void on_launch(Grid& grid) override;
  machine::Interest interest_in(const Site& site) override;
  void on_block_start(Block& block) override;
  void on_block_end(Block& block) override;
  void before(const Site& site, const Step& step) override;
  void after(const Site& site, const Step& step) override;
  void on_access(const Site& site, const Step& step, const WarpAccess& access) override;
  void on_exit(Block& block, const ThreadSet& threads) override;
  void on_collective(Block& block, std::span<const machine::Participants> participants) override;
  void on_barrier_arrival(Block& block, uint32_t barrier, const machine::Group& group) override;
  void on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) override;
  void on_cluster_barrier(machine::Cluster& cluster) override;
  void on_mbarrier_phase(Block& owner, const std::byte* mbarrier) override;

 private:
  /// The clocks of an mbarrier, or of a cluster's barrier.
  struct Phases {
    ThreadClocks arrived = {};
    /// What the last phase passes on, and what the current one will once it is complete.
    std::shared_ptr<ThreadClocks> completed = std::make_shared<ThreadClocks>();
    std::shared_ptr<ThreadClocks> current = std::make_shared<ThreadClocks>();
    Time count = 0;

    void complete() {
      *current = arrived;
      completed = std::exchange(current, std::make_shared<ThreadClocks>());
      ++count;
    }
  };

  /// One thread's groups in one queue.
  struct Groups {
    Time now = 0;
    std::deque<Time> committed;
  };

  struct LastRead {
    View released;
    View result;  ///< What the reader had afterward.
  };

  struct BlockState {
    BlockClocks clocks;
    std::map<uint32_t, ThreadClocks> arrivals = {};  ///< By named barrier.
    std::map<const std::byte*, Phases> mbarriers = {};
    Phases cluster_barrier = {};  ///< That of rank 0 serves the cluster.
    std::map<std::tuple<Queue, bool, const std::byte*>, Agent> async_agents = {};
    std::unordered_map<uint32_t, Groups> groups = {};
    /// The last and the current phase of each thread's latest mbarrier, as it began to wait. More may have passed by
    /// the time it goes on.
    std::vector<std::array<std::shared_ptr<const ThreadClocks>, 2>> tested = {};
  };

  BlockState& state_of(const Block& block) {
    if (std::exchange(recent_block_, &block) != &block) recent_state_ = &states_.at(&block);
    return *recent_state_;
  }
  Phases& mbarrier_at(const Block& block, const std::byte* at);
  Phases& cluster_barrier(Block& block);
  Agent async_agent(BlockState& state, Queue queue, bool reads, const std::byte* mbarrier = nullptr);
  static Groups& groups_of(BlockState& state, Queue queue, uint32_t thread);
  SetBits scopes_in_use(Scope widest) const;
  /// A key for the block, cluster or device that holds the agent.
  uint64_t scope_instance(Agent agent, size_t scope) const;

  void fence(BlockClocks& block, const ThreadSet& threads, const Semantics& fence);
  void use_groups(const Site& site, const Step& step);
  void wait_for_mbarriers(const Site& site, const Step& step);

  const KernelSemantics* semantics_ = nullptr;
  const AssumedMembers* assumed_members_ = nullptr;
  std::array<LastRead, kScopes> last_reads_;
  std::vector<AgentInfo> agents_;
  std::unordered_map<const Block*, BlockState> states_;
  const Block* recent_block_ = nullptr;
  BlockState* recent_state_ = nullptr;
};

}  // namespace ptxrun::sanitize
