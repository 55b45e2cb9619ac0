#include "interp/ops/special_registers.h"

#include "interp/machine/cluster.h"
#include "interp/machine/host.h"
#include "interp/machine/spin_detector.h"

namespace ptxrun::ops {
namespace {

using isa::Special;
using enum Special;

struct SpecialRead {
  Special id;
  uint8_t component;
};

uint32_t component_of(Dim3 vector, uint8_t component) {
  return std::array{vector.x, vector.y, vector.z, 0U}[component];
}

uint64_t varied(uint64_t time, const machine::Grid& grid) {
  const uint64_t noise = grid.config.variation.bits();
  return time * (1 + noise % 4) + (noise >> 16);
}

/// A warp instruction counts as one cycle, and a nanosecond of sleep as two, as at 2 GHz.
uint64_t read_cycles(const machine::Grid& grid) { return varied(grid.steps + 2 * grid.slept, grid); }

uint64_t read_timer(const machine::Grid& grid) {
  return grid.config.host != nullptr ? grid.config.host->read_timer(grid.time()) : varied(grid.time(), grid);
}

uint64_t block_value(SpecialRead read, const machine::Block& block) {
  const machine::Grid& grid = block.grid;
  const machine::LaunchConfig& config = block.config;
  const isa::Limits& limits = config.limits();
  const uint64_t shared_end = config.shared_bytes_per_block();
  const uint64_t noise = config.variation.bits(read.id) % 256;
  switch (read.id) {
    case kNtid: return component_of(config.threads, read.component);
    case kCtaid: return component_of(block.index, read.component);
    case kNctaid: return component_of(config.blocks, read.component);
    case kIsExplicitCluster: return config.cluster ? 1 : 0;
    case kClusterid: return component_of(block.cluster.index, read.component);
    case kNclusterid: return component_of(config.clusters(), read.component);
    case kClusterCtaid: return component_of(config.cluster_size().position_of(block.rank), read.component);
    case kClusterNctaid: return component_of(config.cluster_size(), read.component);
    case kClusterCtarank: return block.rank;
    case kClusterNctarank: return config.cluster_size().volume();
    // Where cooperative groups look for the launch's workspace.
    case kEnvreg: return read.component == 1 ? config.workspace >> 32 : read.component == 2 ? config.workspace : 0;
    case kNwarpid: return limits.warps_per_multiprocessor;
    case kSmid:
      return (config.blocks.index_of(block.index) + config.variation.bits(config.blocks.index_of(block.index)) % 256) %
             limits.multiprocessors;
    case kNsmid: return limits.multiprocessors + noise;
    case kGridid: return config.id + noise;
    case kPerformanceCounter: return noise;
    case kClock:
    case kClock64: return read_cycles(grid);
    case kClockHi: return read_cycles(grid) >> 32;
    case kGlobaltimer:
    case kGlobaltimerLo: return read_timer(grid);
    case kGlobaltimerHi: return read_timer(grid) >> 32;
    case kReservedSmemEnd: return limits.reserved_shared_bytes_in_use;
    case kReservedSmemCap: return limits.reserved_shared_bytes;
    case kTotalSmemSize: return align_up(shared_end - limits.reserved_shared_bytes, limits.shared_granule);
    case kAggrSmemSize: return shared_end;
    case kDynamicSmemSize: return config.dynamic_shared_bytes;
    // Zero with no graph.
    default: return 0;
  }
}

void read_for_block(const Op& op, const Step& step, SpecialRead read) {
  if (is_clock(read.id)) {
    machine::Grid& grid = step.block.grid;
    step.block.scheduler.note_polling();
    grid.has_read_clock = true;
    if (grid.spin_detector != nullptr) grid.spin_detector->note_clock_read(step.block.here());
  }
  step.registers.fill(op.slots[0], step.threads, block_value(read, step.block));
}

bool varies_by_thread(Special id) { return id == kLaneid || id == kWarpid || (id >= kLanemaskEq && id <= kLanemaskGt); }

uint32_t thread_value(Special id, uint32_t thread, const machine::LaunchConfig& config) {
  const uint32_t self = 1U << thread % kWarpSize;
  switch (id) {
    case kLaneid: return thread % kWarpSize;
    case kWarpid:
      return (thread / kWarpSize ^ static_cast<uint32_t>(config.variation.bits())) %
             config.limits().warps_per_multiprocessor;
    case kLanemaskEq: return self;
    case kLanemaskLt: return self - 1;
    case kLanemaskLe: return self | (self - 1);
    case kLanemaskGe: return ~(self - 1);
    default: return ~(self | (self - 1));
  }
}

void read_for_each_thread(const Op& op, const Step& step, SpecialRead read) {
  step.threads.for_each([&](uint32_t thread) {
    step.registers.write(op.slots[0], thread, thread_value(read.id, thread, step.block.config));
  });
}

void read_thread_index(const Op& op, const Step& step, SpecialRead read) {
  const std::vector<uint32_t>& coordinates = step.block.grid.thread_coordinates[read.component];
  for (const uint32_t warp : step.threads.warps()) {
    WarpCells<uint32_t> cells;
    std::copy_n(&coordinates[size_t{warp} * kWarpSize], kWarpSize, cells.begin());
    step.registers.set_cells(op.slots[0], warp, step.threads[warp], cells);
  }
}

}  // namespace

void read_special_register(Emitter& emitter, Slot to, const ir::Value& special) {
  const SpecialRead read{special.special->id, special.component};
  emitter.emit(read.id == kTid && read.component < 3 ? vectorized<read_thread_index>(emitter.options())
               : varies_by_thread(read.id)           ? kHandler<read_for_each_thread>
                                                     : kHandler<read_for_block>,
               {to}, read);
}

uint64_t special_value(Special id, uint8_t component, const machine::Block& block, uint32_t thread) {
  if (id == kTid && component < 3) return block.grid.thread_coordinates[component][thread];
  return varies_by_thread(id) ? thread_value(id, thread, block.config) : block_value({id, component}, block);
}

}  // namespace ptxrun::ops
