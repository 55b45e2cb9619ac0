// Clusters start in the order of their indexes, which a seeded schedule shuffles a little, and stay resident until they
// finish. Whenever a round ends with clusters waiting, more start, up to as many as a GPU holds at once. So blocks that
// can wait for each other on a GPU can do so here, and most launches keep only one cluster in memory.
#include "interp/machine/grid.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "interp/machine/address_space.h"
#include "interp/machine/addressing.h"
#include "interp/machine/cluster.h"
#include "interp/machine/memory_snapshot.h"
#include "interp/machine/speculation.h"
#include "interp/machine/spin_detector.h"
#include "interp/machine/waiting.h"
#include "interp/machine/worker_pool.h"
#include "support/float_environment.h"

namespace ptxrun::machine {
namespace {

constexpr uint64_t kInterleavedClusters = 4;
/// Enough for every block that can be resident to have started, and for most waits inside a grid to end.
constexpr uint64_t kPatientRounds = 64;

/// Blocks of a kernel that cannot see their order have no way to wait for each other but a race. So more start only
/// when a block has polled for this many rounds, or is stuck.
constexpr uint64_t kRoundsAlone = 4096;

/// The most steps between checks while threads are being preempted.
constexpr uint64_t kLongestTimeSlice = 512;

void number_threads(Grid& grid) {
  for (uint64_t thread = 0; thread < align_up(grid.config.threads.volume(), kWarpSize); ++thread) {
    const Dim3 position = grid.config.threads.position_of(thread);
    grid.thread_coordinates[0].push_back(position.x);
    grid.thread_coordinates[1].push_back(position.y);
    grid.thread_coordinates[2].push_back(position.z);
  }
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

void run_in_order(Grid& grid) {
  std::deque<Cluster> clusters;  // They outlive a fault, so that the observers can inspect them.
  const uint64_t end = grid.config.clusters_to_run();
  ClusterQueue queue(0, end, fixed_batch_size(grid.config).value_or(end));
  try {
    run_clusters(grid, queue, clusters, [] { return true; });
  } catch (const Fault& fault) {
    grid.config.observers.tell<&Observer::on_fault>(grid, fault);
    throw;
  }
  grid.config.observers.tell<&Observer::on_finish>(grid);
}

}  // namespace

Grid grid_for(LaunchConfig config) {
  Grid grid{std::move(config)};
  number_threads(grid);
  grid.shared_window = address_space().shared_window - grid.config.variation.bits() % 1024 * kWindowSize;
  grid.parameters = grid.config.memory.region_near(grid.config.parameters);
  grid.parameters.base = grid.config.kernel.parameter_base;
  grid.step_deadline = next_step_deadline(grid);
  grid.next_check = std::min(grid.step_deadline, kStepsBetweenChecks);
  return grid;
}

// A cluster cancels only those of its own batch. So that it gets the same ones on any number of cores, the batches
// have one size, which gives each multiprocessor at most one and lets a small grid loop too.
std::optional<uint64_t> fixed_batch_size(const LaunchConfig& config) {
  constexpr uint64_t kLeastBatch = 4;
  if (!config.kernel.cancels_clusters) return std::nullopt;
  const uint64_t multiprocessors = config.limits().multiprocessors;
  return std::max(kLeastBatch, (config.clusters().volume() + multiprocessors - 1) / multiprocessors);
}

void run_clusters(Grid& grid, ClusterQueue& queue, std::deque<Cluster>& made, const std::function<bool()>& goes_on) {
  const uint64_t most_resident = most_resident_clusters(grid.config);
  ClusterBatch& batch = grid.batch;
  grid.queue = &queue;
  grid.step_deadline = next_step_deadline(grid);
  uint64_t to_start = SeededOrder::interleaves(grid.config.schedule) ? kInterleavedClusters : 1;
  uint64_t polling_rounds = 0;
  bool may_await_blocks = grid.config.kernel.sees_block_order || grid.config.schedule;
  std::vector<Cluster*> spare;
  spare.reserve(made.size());
  for (Cluster& cluster : made) spare.push_back(&cluster);
  std::vector<Cluster*>& resident = grid.resident;
  SpinDetector detector(grid);
  while (!resident.empty() || !batch.empty() || (goes_on() && queue.refill(batch))) {
    for (; to_start > 0 && resident.size() < most_resident && queue.refill(batch); --to_start) {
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
    polling_rounds = finished == 0 && polling ? polling_rounds + 1 : 0;
    if (finished > 0) {
      to_start = finished;
      grid.step_deadline = next_step_deadline(grid);
      detector.restart();
      continue;
    }
    if (!may_await_blocks && polling && (polling_rounds > kRoundsAlone || detector.is_stuck())) {
      may_await_blocks = true;
      detector.restart();
    }
    to_start = polling && may_await_blocks ? resident.size() : 0;
    if (polling && !may_await_blocks) continue;
    // From here on, clusters take turns, and never stop overlapping.
    if (polling && grid.speculator != nullptr) throw Misspeculation{};
    const bool is_full = resident.size() == most_resident;
    if (polling && !is_full && queue.refill(batch)) continue;
    if (detector.is_stuck()) {
      await_change(grid, detector, is_full && !keeps_batch(grid.config) && queue.refill(batch));
      detector.restart();
    }
    pass_time(grid);
    if (polling_rounds > kPatientRounds) let_others_run(grid);
  }
}

void check_in(Grid& grid, const Supervisor::Locate& locate) {
  if (grid.config.supervisor != nullptr) grid.may_await_host |= grid.config.supervisor->check(locate);
  if (grid.speculator != nullptr) grid.speculator->check_in();
  share_time_if_persistent(grid);
  const uint64_t time_slice = grid.preempts ? StableRandom(grid.steps).next() % kLongestTimeSlice : kStepsBetweenChecks;
  grid.next_check = std::min(grid.step_deadline, grid.steps + time_slice);
}

std::optional<Dim3> cancel_cluster(Grid& grid) {
  ClusterBatch& batch = grid.batch;
  // A seeded schedule has one worker, whose clusters compete for all that are left.
  if ((batch.empty() && !grid.config.schedule) || !grid.queue->refill(batch)) return std::nullopt;
  grid.step_deadline = next_step_deadline(grid);
  const Dim3 size = grid.config.cluster_size();
  const Dim3 cluster =
      grid.config.clusters().position_of(cluster_to_start(grid, batch.next++, most_resident_clusters(grid.config)));
  return Dim3{cluster.x * size.x, cluster.y * size.y, cluster.z * size.z};
}

void run(LaunchConfig config) {
  const DefaultFloatEnvironment environment;
  const bool is_cooperative = config.workspace != 0;
  if (config.kernel.needs_one_core || is_cooperative || config.max_steps || config.clusters_to_run() == 1)
    config.cores = 1;
  if (config.cores == 0) config.cores = available_cores();
  Grid grid = grid_for(std::move(config));
  std::optional<MemorySnapshot> snapshot;
  if (grid.config.variation) grid.memory_at_start = &snapshot.emplace(grid.config.memory);
  grid.config.observers.tell<&Observer::on_launch>(grid);

  std::vector<uint64_t> unwanted(grid.config.counters.empty() ? grid.config.kernel.counter_count : 0);
  if (grid.config.kernel.counter_count != 0)
    grid.counters = unwanted.empty() ? grid.config.counters.data() : unwanted.data();
  if (grid.config.cores == 1) return run_in_order(grid);
  run_on_cores(grid, static_cast<uint32_t>(std::min<uint64_t>(grid.config.cores, grid.config.clusters_to_run())));
}

}  // namespace ptxrun::machine
