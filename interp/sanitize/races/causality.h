#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <utility>

#include "interp/machine/barriers.h"
#include "interp/sanitize/races/knowledge.h"

namespace ptxrun::sanitize {

/// Who makes an access, and when: a thread, or work that it issued.
struct Stamp {
  Party party;
  Time time;
};

/// A warpgroup's product is one piece of work, which is done when any of its warps has waited for it.
inline uint32_t owner_of_work(Semantics::Queue queue, uint32_t thread) {
  constexpr uint32_t kWarpGroupSize = 4 * machine::kWarpSize;
  return queue == Semantics::Queue::kProducts ? thread / kWarpGroupSize * kWarpGroupSize : thread;
}

/// What the strong writes to one location have released, as an acquire at each scope sees it.
struct Released {
  std::unordered_map<uint64_t, View> by_audience;
  uint64_t last_releaser = 0;
};

/// Follows every kind of synchronization, and so keeps each thread's knowledge.
class Causality final : public machine::Observer {
 public:
  struct PartyInfo {
    Dim3 block;
    Party threads;              ///< The party of that block's threads.
    Party cluster;              ///< That of the cluster's first block.
    bool has_released = false;  ///< To the whole device.
    bool is_lost = false;       ///< It has ended, and nothing can ever be known to come after it.
  };

  const Semantics& semantics(uint32_t site) const { return semantics_[site]; }
  const PartyInfo& info(Party party) const { return parties_[party]; }
  /// The narrowest scope that holds both.
  Scope distance(Party a, Party b) const {
    return info(a).threads == info(b).threads   ? Scope::kBlock
           : info(a).cluster == info(b).cluster ? Scope::kCluster
                                                : Scope::kDevice;
  }
  BlockKnowledge& knowledge(const machine::Block& block) { return state_of(block).knowledge; }

  /// For work that is issued now. With no mbarrier to tell, it joins the thread's current group.
  Stamp issue(const machine::Block& block, uint32_t thread, Semantics::Queue queue, bool reads,
              const std::byte* mbarrier);

  /// The two halves of a strong access to a location.
  void read(BlockKnowledge& block, const machine::ThreadSet& threads, const Semantics& access,
            const Released& location);
  void write(BlockKnowledge& block, uint32_t thread, const Semantics& access, bool is_atomic, Released& location);

  void on_launch(machine::Grid& grid) override;
  void on_block_start(machine::Block& block) override;
  void on_block_end(machine::Block& block) override;
  void before(const machine::Site& site, const machine::Step& step) override;
  void after(const machine::Site& site, const machine::Step& step) override;
  void on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) override;
  void on_exit(machine::Block& block, const machine::ThreadSet& threads) override;
  void on_collective(machine::Block& block, std::span<const machine::Participants> parties) override;
  void on_barrier_arrival(machine::Block& block, uint32_t barrier, const machine::Group& group) override;
  void on_barrier_release(machine::Block& block, uint32_t barrier, std::span<const machine::Group> waiting) override;
  void on_cluster_barrier(machine::Cluster& cluster) override;
  void on_mbarrier_phase(machine::Block& owner, const std::byte* mbarrier) override;

 private:
  /// An mbarrier, or a cluster's barrier.
  struct Phases {
    Knowledge arrived = {};
    /// What the last phase passes on, and what the current one will once it is complete.
    std::shared_ptr<Knowledge> completed = std::make_shared<Knowledge>();
    std::shared_ptr<Knowledge> current = std::make_shared<Knowledge>();
    Time count = 0;

    void complete() {
      *current = arrived;
      completed = std::exchange(current, std::make_shared<Knowledge>());
      ++count;
    }
  };

  /// One thread's groups in one queue.
  struct Groups {
    Time now = 0;
    std::deque<Time> committed;
  };

  struct BlockState {
    BlockKnowledge knowledge;
    std::map<uint32_t, Knowledge> arrivals = {};  ///< By named barrier.
    std::map<const std::byte*, Phases> mbarriers = {};
    Phases cluster_barrier = {};  ///< That of rank 0 serves the cluster.
    std::map<std::tuple<Semantics::Queue, bool, const std::byte*>, Party> async_parties = {};
    std::unordered_map<uint32_t, Groups> groups = {};
    /// The last and the current phase of each thread's latest mbarrier, as it began to wait. More may have passed by
    /// the time it goes on.
    std::vector<std::array<std::shared_ptr<const Knowledge>, 2>> tested = {};
  };

  BlockState& state_of(const machine::Block& block) {
    return &block == recent_block_ ? *recent_state_ : find_state(block);
  }
  BlockState& find_state(const machine::Block& block);
  Phases& mbarrier_at(machine::Block& block, const std::byte* at);
  Phases& cluster_barrier(machine::Block& block);
  Party async_party(BlockState& state, Semantics::Queue queue, bool reads, const std::byte* mbarrier = nullptr);
  static Groups& groups_of(BlockState& state, Semantics::Queue queue, uint32_t thread);
  machine::SetBits scopes_in_use(Scope widest) const;
  uint64_t audience(Party party, size_t scope) const;

  void fence(BlockKnowledge& block, const machine::ThreadSet& threads, const Semantics& fence);
  void use_groups(BlockState& state, const machine::ThreadSet& threads, const Semantics& use);
  void wait_for_mbarriers(const machine::Site& site, const machine::Step& step);

  std::vector<Semantics> semantics_;
  uint32_t scopes_ = 0;  ///< A bit for each that the kernel names; no other needs keeping track of.
  bool has_cluster_barrier_ = false;
  std::array<std::pair<View, View>, kScopes> last_reads_;  ///< What was released, and what the reader then had.
  std::vector<PartyInfo> parties_;
  std::unordered_map<const machine::Block*, BlockState> states_;
  const machine::Block* recent_block_ = nullptr;
  BlockState* recent_state_ = nullptr;
};

}  // namespace ptxrun::sanitize
