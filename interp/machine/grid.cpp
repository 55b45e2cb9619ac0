// Clusters start in the order of their indexes, which a seeded schedule shuffles a little, and stay resident until they
// finish. Whenever a round ends with clusters waiting, more start, up to as many as a GPU holds at once. So blocks that
// can wait for each other on a GPU can do so here, and most launches keep only one cluster in memory.
#include "interp/machine/grid.h"

#include <algorithm>
#include <deque>
#include <list>
#include <mutex>
#include <utility>

#include "interp/machine/address_space.h"
#include "interp/machine/addressing.h"
#include "interp/machine/cluster.h"
#include "interp/machine/memory_snapshot.h"
#include "interp/machine/spin_detector.h"
#include "interp/machine/waiting.h"
#include "interp/machine/worker_pool.h"
#include "support/float_environment.h"

namespace ptxrun::machine {
namespace {

constexpr uint64_t kInterleavedClusters = 4;
/// Enough for every block that can be resident to have started, and for most waits inside a grid to end.
constexpr uint64_t kPatientRounds = 64;

/// About a tenth of a millisecond, which is what a worker takes to start. Shorter launches use only one.
constexpr uint64_t kStepsBetweenChecks = 1 << 15;

/// The most steps between checks while threads are being preempted.
constexpr uint64_t kLongestTimeSlice = 512;

/// Thrown to leave a cluster whose results no longer count.
struct Cancelled {};

void number_threads(Grid& grid) {
  for (uint64_t thread = 0; thread < align_up(grid.config.threads.volume(), kWarpSize); ++thread) {
    const Dim3 position = grid.config.threads.position_of(thread);
    grid.thread_coordinates[0].push_back(position.x);
    grid.thread_coordinates[1].push_back(position.y);
    grid.thread_coordinates[2].push_back(position.z);
  }
}

/// A cluster cancels only those of its own batch. So that it gets the same ones on any number of cores, the batches
/// have one size, which gives each multiprocessor at most one and lets a small grid loop too.
std::optional<uint64_t> batch_size_of(const LaunchConfig& config) {
  constexpr uint64_t kLeastBatch = 4;
  if (!config.kernel.cancels_clusters) return std::nullopt;
  const uint64_t multiprocessors = config.limits().multiprocessors;
  return std::max(kLeastBatch, (config.clusters().volume() + multiprocessors - 1) / multiprocessors);
}

/// Whether a cluster keeps the rest of its batch to itself until it finishes. No other cluster can be what it awaits.
bool keeps_batch(const LaunchConfig& config) {
  return config.kernel.cancels_clusters && !config.kernel.sees_block_order && !config.schedule;
}

uint64_t most_resident_clusters(const LaunchConfig& config) {
  return keeps_batch(config) ? 1 : config.most_resident_blocks() / config.cluster_size().volume();
}

/// A seeded schedule shuffles only clusters that can be resident together, since one may wait for those before it.
uint64_t cluster_to_start(const Grid& grid, uint64_t started, uint64_t most_resident) {
  constexpr uint64_t kMostShuffled = 32;
  const LaunchConfig& config = grid.config;
  if (config.schedule) {
    const uint64_t batch = std::min(kMostShuffled, most_resident);
    const uint64_t first = started / batch * batch;
    started = first + config.schedule.order(std::min(batch, config.clusters_to_run() - first), first)[started - first];
  }
  return config.sample.empty() ? started : config.sample[started];
}

uint64_t next_step_deadline(const Grid& grid) {
  return grid.config.max_steps.value_or(grid.config.supervisor != nullptr ? UINT64_MAX : grid.steps + kWatchdogSteps);
}

/// Runs this worker's clusters. `made` owns the Cluster objects, which are reused.
void run_clusters(Grid& grid, std::deque<Cluster>& made) {
  const uint64_t most_resident = most_resident_clusters(grid.config);
  ClusterBatch& batch = grid.batch;
  uint64_t to_start = SeededOrder::interleaves(grid.config.schedule) ? kInterleavedClusters : 1;
  uint64_t polling_rounds = 0;
  std::vector<Cluster*> spare;
  std::vector<Cluster*>& resident = grid.resident;
  SpinDetector detector(grid);
  while (!resident.empty() || grid.pool->refill(batch)) {
    for (; to_start > 0 && resident.size() < most_resident && grid.pool->refill(batch); --to_start) {
      if (resident.empty()) grid.oldest_cluster = batch.next;
      if (spare.empty()) spare.push_back(&made.emplace_back(grid));
      resident.push_back(spare.back());
      spare.pop_back();
      resident.back()->start(cluster_to_start(grid, batch.next++, most_resident));
      detector.restart();
    }
    bool polling = false;
    grid.has_read_clock = false;
    for (Cluster* cluster : resident) {
      cluster->run_round();
      if (cluster->finished()) {
        spare.push_back(cluster);
      } else {
        polling |= cluster->is_waiting();
      }
    }
    const size_t finished = std::erase_if(resident, [](const Cluster* cluster) { return cluster->finished(); });
    to_start = finished > 0 ? finished : polling ? resident.size() : 0;
    polling_rounds = finished == 0 && polling ? polling_rounds + 1 : 0;
    if (finished > 0) {
      grid.step_deadline = next_step_deadline(grid);
      detector.restart();
      continue;
    }
    const bool is_full = resident.size() == most_resident;
    if (polling && !is_full && grid.pool->refill(batch)) continue;
    if (detector.is_stuck()) {
      await_change(grid, detector, is_full && !keeps_batch(grid.config) && grid.pool->refill(batch));
      detector.restart();
    }
    pass_time(grid);
    if (polling_rounds > kPatientRounds) let_others_run(grid);
  }
}

void run_and_tell_observers(Grid& grid) {
  std::deque<Cluster> clusters;  // They outlive a fault, so that the observers can inspect them.
  try {
    run_clusters(grid, clusters);
  } catch (const Fault& fault) {
    grid.config.observers.tell<&Observer::on_fault>(grid, fault);
    throw;
  }
  grid.config.observers.tell<&Observer::on_finish>(grid);
}

void run_worker(Grid& grid) {
  const DefaultFloatEnvironment environment;
  try {
    run_and_tell_observers(grid);
  } catch (const Cancelled&) {
    return;
  } catch (...) {
    grid.pool->fail(grid.oldest_cluster, std::current_exception());
  }
}

/// Counters for the workers beyond the first, so that no two share one. They are added to the launch's at the end.
class SpareCounters {
 public:
  explicit SpareCounters(const LaunchConfig& config) : sums_(config.counters), size_(config.kernel.counter_count) {}
  SpareCounters(const SpareCounters&) = delete;
  SpareCounters& operator=(const SpareCounters&) = delete;
  ~SpareCounters() {
    for (const std::vector<uint64_t>& each : taken_) std::ranges::transform(sums_, each, sums_.begin(), std::plus());
  }

  uint64_t* take() {
    // The margin keeps two workers' counters out of one cache line.
    constexpr size_t kMargin = 16;
    if (size_ == 0) return nullptr;
    const std::scoped_lock lock(mutex_);
    return taken_.emplace_back(size_ + kMargin).data();
  }

 private:
  std::span<uint64_t> sums_;
  size_t size_;
  std::mutex mutex_;
  std::list<std::vector<uint64_t>> taken_;
};

}  // namespace

void check_in(Grid& grid, const Supervisor::Locate& locate) {
  if (grid.pool->is_cancelled(grid.oldest_cluster)) throw Cancelled{};
  if (grid.config.cores > 1 && !std::exchange(grid.is_concurrent, true)) grid.pool->start_worker();
  if (grid.config.supervisor != nullptr) grid.may_await_host |= grid.config.supervisor->check(locate);
  share_time_if_persistent(grid);
  const uint64_t time_slice = grid.preempts ? StableRandom(grid.steps).next() % kLongestTimeSlice : kStepsBetweenChecks;
  grid.next_check = std::min(grid.step_deadline, grid.steps + time_slice);
}

std::optional<Dim3> cancel_cluster(Grid& grid) {
  ClusterBatch& batch = grid.batch;
  // A seeded schedule has one worker, whose clusters compete for all that are left.
  if ((batch.next == batch.end && !grid.config.schedule) || !grid.pool->refill(batch)) return std::nullopt;
  grid.step_deadline = next_step_deadline(grid);
  const Dim3 size = grid.config.cluster_size();
  const Dim3 cluster =
      grid.config.clusters().position_of(cluster_to_start(grid, batch.next++, most_resident_clusters(grid.config)));
  return Dim3{cluster.x * size.x, cluster.y * size.y, cluster.z * size.z};
}

void run(LaunchConfig config) {
  const DefaultFloatEnvironment environment;
  if (config.kernel.sees_block_order || config.max_steps || config.clusters_to_run() == 1) config.cores = 1;
  if (config.cores == 0) config.cores = available_cores();
  std::optional<MemorySnapshot> snapshot;
  Grid grid{std::move(config)};
  number_threads(grid);
  grid.shared_window = address_space().shared_window - grid.config.variation.bits() % 1024 * kWindowSize;
  if (grid.config.variation) grid.memory_at_start = &snapshot.emplace(grid.config.memory);
  grid.step_deadline = next_step_deadline(grid);
  grid.next_check = std::min(grid.step_deadline, kStepsBetweenChecks);
  grid.config.observers.tell<&Observer::on_launch>(grid);

  SpareCounters spare(grid.config);
  grid.counters = grid.config.counters.empty() ? spare.take() : grid.config.counters.data();
  std::optional<Grid> for_workers;
  WorkerPool pool(grid.config.clusters_to_run(), grid.config.cores, batch_size_of(grid.config), [&] {
    Grid own = *for_workers;
    own.is_concurrent = true;
    own.counters = spare.take();
    run_worker(own);
  });
  grid.pool = &pool;
  if (grid.config.cores > 1) for_workers.emplace(grid);
  run_worker(grid);
  // Only this thread may be able to learn of a cancellation, which the other workers then see at their next check.
  pool.finish([&] {
    if (grid.config.supervisor != nullptr) grid.config.supervisor->is_cancelled();
  });
}

}  // namespace ptxrun::machine
