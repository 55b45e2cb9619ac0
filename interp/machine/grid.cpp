#include "interp/machine/grid.h"

#include <algorithm>
#include <memory>

#include "interp/machine/block.h"
#include "interp/machine/profile.h"
#include "support/float_environment.h"

namespace ptxrun::machine {
namespace {

/// At least as many as the hardware keeps resident, so blocks that wait for each other there can do so here.
uint64_t most_resident_blocks(const Grid& grid) {
  return kHopper.multiprocessors * std::min<uint64_t>(kHopper.blocks_per_multiprocessor,
                                                      kHopper.warps_per_multiprocessor / grid.warps_per_block());
}

void number_threads(Grid& grid) {
  for (uint64_t thread = 0; thread < align_up(grid.threads.volume(), kWarpSize); ++thread) {
    const Dim3 position = grid.threads.position_of(thread);
    grid.thread_coordinates[0].push_back(position.x);
    grid.thread_coordinates[1].push_back(position.y);
    grid.thread_coordinates[2].push_back(position.z);
  }
}

}  // namespace

// Blocks run one at a time, in order. Only when they all seem to be waiting do more become resident.
void run(Grid& grid) {
  const DefaultFloatEnvironment environment;
  number_threads(grid);
  grid.step_deadline = grid.max_steps.value_or(kWatchdogSteps);
  const uint64_t total = grid.blocks.volume();
  uint64_t started = 0;
  uint64_t to_start = 1;
  std::vector<std::unique_ptr<Block>> resident;
  std::vector<std::unique_ptr<Block>> spare;
  while (started < total || !resident.empty()) {
    for (; to_start > 0 && started < total && resident.size() < most_resident_blocks(grid); --to_start) {
      if (spare.empty()) spare.push_back(std::make_unique<Block>(grid));
      resident.push_back(std::move(spare.back()));
      spare.pop_back();
      resident.back()->start(started++);
    }
    bool polling = false;
    for (std::unique_ptr<Block>& block : resident) {
      block->run_round();
      polling |= block->scheduler.was_polling();
      if (block->finished()) spare.push_back(std::move(block));
    }
    const size_t finished = std::erase(resident, nullptr);
    if (finished > 0 && !grid.max_steps) grid.step_deadline = grid.steps + kWatchdogSteps;
    to_start = finished > 0 ? finished : polling ? resident.size() : 0;
  }
}

}  // namespace ptxrun::machine
