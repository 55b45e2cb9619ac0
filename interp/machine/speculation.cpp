#include "interp/machine/speculation.h"

#include <utility>

#include "interp/machine/cluster.h"
#include "interp/machine/system_calls.h"
#include "interp/machine/worker_pool.h"

namespace ptxrun::machine {
namespace {

using Remedy = Misspeculation::Remedy;

/// Enough that taking a batch costs nothing, and little enough that workers end an epoch together.
constexpr uint64_t kStepsInBatch = 1 << 13;
/// The batches of each worker in an epoch. They double while epochs succeed.
constexpr uint64_t kFirstBatches = 2;
constexpr uint64_t kMostBatches = 1024;

class Speculation {
 public:
  Speculation(Grid& grid, uint32_t cores)
      : grid_(grid), end_(grid.config.clusters_to_run()), pool_([&grid] {
          // Only this thread may be able to learn of a cancellation, which the others then see at their next check.
          if (grid.config.supervisor != nullptr) grid.config.supervisor->is_cancelled();
        }) {
    for (uint32_t i = 0; i < cores; ++i) workers_.emplace_back(ranges_, cores);
  }

  void run() {
    constexpr uint64_t kClustersToSpare = 64;
    // A short launch should not pay for logs. But a cluster that runs without one can have no others beside it.
    if (end_ >= kClustersToSpare * workers_.size()) run_in_order(0, kStepsBetweenChecks);
    // What a failed epoch costs is kept to a share of the work, which shrinks while they keep failing.
    constexpr uint64_t kFirstPenalty = 8;
    constexpr uint64_t kMostPenalty = 1024;
    uint64_t penalty = kFirstPenalty;
    for (uint64_t batches = kFirstBatches; next_ < end_;) {
      const Epoch epoch = run_epoch(batches);
      if (!epoch.remedy) {
        batches = std::min(2 * batches, kMostBatches);
        penalty = std::max(penalty / 2, kFirstPenalty);
      } else if (epoch.remedy != Remedy::kRetry) {
        run_in_order(epoch.remedy == Remedy::kStopForLaunch ? end_ : epoch.end,
                     penalty * std::max(epoch.longest, kStepsBetweenChecks));
        batches = kFirstBatches;
        penalty = std::min(4 * penalty, kMostPenalty);
      }
    }
  }

 private:
  /// Workers do not share a cache line.
  struct alignas(128) Worker {
    Worker(LoggedRanges& ranges, uint32_t cores) : speculator{AccessLog(ranges), DeferredEffects(cores)} {}

    Speculator speculator;
    std::optional<Grid> grid;
    std::deque<Cluster> clusters;
    std::vector<uint64_t> counters;
    // In this epoch.
    uint64_t steps = 0;
    uint64_t checks = 0;
    std::optional<Remedy> remedy;
    std::optional<Fault> stop;  ///< The supervisor's.
  };

  struct Epoch {
    std::optional<Remedy> remedy;
    uint64_t end = 0;
    uint64_t longest = 0;  ///< The most steps of a worker.
  };

  /// Runs at least up to this cluster, and for at least so many steps.
  void run_in_order(uint64_t least_end, uint64_t least_steps) {
    const uint64_t start = grid_.steps;
    ClusterQueue queue(next_, end_, fixed_batch_size(grid_.config).value_or(1));
    run_clusters(grid_, queue, clusters_,
                 [&] { return queue.taken() < least_end || grid_.steps - start < least_steps; });
    next_ = queue.taken();
  }

  Epoch run_epoch(uint64_t batches) {
    const uint64_t steps_per_cluster = next_ != 0 ? std::max<uint64_t>(grid_.steps / next_, 1) : kStepsInBatch;
    const uint64_t batch_size =
        fixed_batch_size(grid_.config).value_or(std::max<uint64_t>(kStepsInBatch / steps_per_cluster, 1));
    ClusterQueue queue(next_, std::min(next_ + batches * batch_size * workers_.size(), end_), batch_size);
    // Threads take about as long to start as the steps between two checks take to run.
    if (grid_.steps >= kStepsBetweenChecks)
      hire(std::min<Uint128>(Uint128{end_ - next_} * steps_per_cluster / kStepsBetweenChecks, workers_.size()));
    has_failed_ = false;
    for_each_worker([&](Worker& worker, uint32_t /*number*/) { speculate(worker, queue); });
    if (!has_failed_) {
      for_each_worker([&](Worker& worker, uint32_t /*number*/) {
        if (worker.speculator.accesses.has_conflict_in_share()) worker.remedy = Remedy::kRunInOrder;
      });
    }

    Epoch epoch{.remedy = {}, .end = queue.taken()};
    uint64_t printed = grid_.printed_bytes;
    for (const Worker& worker : workers_) {
      epoch.remedy = std::max(epoch.remedy, worker.remedy);
      epoch.longest = std::max(epoch.longest, worker.steps);
      printed += grid_.config.holds_printed_text ? worker.speculator.effects.printed_bytes() : 0;
    }
    // The call that passes the limit on text must be the one that would on one core.
    if (printed > kMostPrintedBytes / 2) epoch.remedy = Remedy::kStopForLaunch;
    const std::optional<Fault> stop = first_stop();
    if (!epoch.remedy || stop) {
      commit();
      next_ = epoch.end;
      grid_.printed_bytes = printed;
    } else {
      roll_back();
    }
    if (stop) throw Fault(*stop);
    return epoch;
  }

  void hire(Uint128 workers) {
    if (workers > 1) pool_.hire(static_cast<uint32_t>(std::min<Uint128>(workers, end_ - next_)) - 1);
  }

  void for_each_worker(const std::function<void(Worker&, uint32_t)>& task) {
    pool_.run(static_cast<uint32_t>(workers_.size()), [&](uint32_t number) { task(workers_[number], number); });
  }

  void speculate(Worker& worker, ClusterQueue& queue) {
    worker.steps = worker.checks = 0;
    worker.remedy.reset();
    ClusterBatch first;
    if (has_failed_ || !queue.refill(first)) return;
    const uint64_t start = worker.grid ? worker.grid->steps : 0;
    try {
      if (!worker.grid) equip(worker);
      Grid& grid = *worker.grid;
      Speculator& own = worker.speculator;
      grid.batch = first;
      own.effects.begin_batch(first.next);
      run_clusters(grid, queue, worker.clusters, [&] {
        if (own.accesses.is_full() || own.effects.is_full()) queue.close();
        if (has_failed_ || !queue.refill(grid.batch)) return false;
        own.effects.begin_batch(grid.batch.next);
        return true;
      });
    } catch (const Misspeculation& failure) {
      worker.remedy = failure.remedy;
    } catch (const Fault& fault) {
      if (fault.kind == FaultKind::kTimeout || fault.kind == FaultKind::kInterrupted) worker.stop = fault;
      // Another block may have misled this one, so only a run in order can tell.
      worker.remedy = Remedy::kRunInOrder;
    } catch (...) {
      worker.remedy = Remedy::kStopForLaunch;
    }
    if (worker.grid) worker.steps = worker.grid->steps - start;
    if (!worker.remedy) return;
    has_failed_ = true;
    worker.clusters.clear();
    worker.grid.reset();
  }

  void equip(Worker& worker) {
    // The margin keeps two workers' counters out of one cache line.
    constexpr size_t kMargin = 16;
    Grid& grid = worker.grid.emplace(grid_for(grid_.config));
    if (grid_.counters != nullptr) {
      worker.counters.assign(grid.config.kernel.counter_count + kMargin, 0);
      grid.counters = worker.counters.data();
    }
    grid.speculator = &worker.speculator;
    grid.config.print = [&worker](std::string_view text) { worker.speculator.effects.print(text); };
    worker.speculator.check_in = [this, &worker] { check_in(worker); };
  }

  void check_in(Worker& worker) {
    constexpr uint64_t kChecksBeforeAudit = 256;
    if (has_failed_) throw Misspeculation{Remedy::kRetry};
    if (&worker == &workers_.front() && grid_.steps < kStepsBetweenChecks) hire(workers_.size());
    // A block that has read another's store too early might never end.
    ++worker.checks;
    if (worker.checks >= kChecksBeforeAudit && std::has_single_bit(worker.checks) &&
        worker.speculator.accesses.has_conflict())
      throw Misspeculation{};
  }

  std::optional<Fault> first_stop() const {
    std::optional<Fault> first;
    for (const Worker& worker : workers_) {
      const Dim3 blocks = grid_.config.blocks;
      if (worker.stop && (!first || blocks.index_of(worker.stop->block) < blocks.index_of(first->block)))
        first = worker.stop;
    }
    return first;
  }

  void commit() {
    std::vector<const DeferredEffects*> all;
    all.reserve(workers_.size());
    for (const Worker& worker : workers_) all.push_back(&worker.speculator.effects);
    const DeferredEffects::InOrder effects(all);
    for_each_worker([&](Worker& worker, uint32_t number) {
      effects.apply_share(number);
      worker.speculator.accesses.clear();
    });
    effects.print(grid_.config.print);
    for (Worker& worker : workers_) {
      worker.speculator.effects.clear();
      grid_.steps += worker.steps;
      for (size_t i = 0; !worker.counters.empty() && i < grid_.config.kernel.counter_count; ++i)
        grid_.counters[i] += std::exchange(worker.counters[i], 0);
    }
  }

  void roll_back() {
    for (const Worker& worker : workers_) worker.speculator.accesses.undo();
    for (Worker& worker : workers_) {
      worker.speculator.accesses.clear();
      worker.speculator.effects.clear();
      std::ranges::fill(worker.counters, 0);
    }
    ranges_.correct_misjudged();
  }

  Grid& grid_;
  std::deque<Cluster> clusters_;
  uint64_t next_ = 0;  ///< The clusters before this one are done.
  uint64_t end_;
  LoggedRanges ranges_;
  std::deque<Worker> workers_;
  std::atomic<bool> has_failed_ = false;
  WorkerPool pool_;
};

}  // namespace

void run_on_cores(Grid& grid, uint32_t cores) { Speculation(grid, cores).run(); }

}  // namespace ptxrun::machine
