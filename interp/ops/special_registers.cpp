#include "interp/ops/special_registers.h"

#include "interp/machine/cluster.h"
#include "interp/machine/host.h"
#include "interp/machine/profile.h"
#include "interp/machine/spin_detector.h"

namespace ptxrun::ops {
namespace {

using isa::Special;
using machine::kHopper;
using machine::kWarpSize;
using enum Special;

struct SpecialRead {
  Special id;
  uint8_t component;
};

uint32_t component_of(Dim3 vector, uint8_t component) {
  return std::array{vector.x, vector.y, vector.z, 0U}[component];
}

uint64_t varied(uint64_t time, const machine::Grid& grid) {
  const uint64_t noise = grid.variation.bits();
  return time * (1 + noise % 4) + (noise >> 16);
}

/// A warp instruction counts as one cycle, and a nanosecond of sleep as the two that it has on Hopper.
uint64_t read_cycles(const machine::Grid& grid) { return varied(grid.steps + 2 * grid.slept, grid); }

uint64_t read_timer(const machine::Grid& grid) {
  return grid.host != nullptr ? grid.host->read_timer(grid.time()) : varied(grid.time(), grid);
}

uint64_t block_value(SpecialRead read, const machine::Block& block) {
  const machine::Grid& grid = block.grid;
  const uint64_t shared_end = grid.shared_bytes_per_block();
  const uint64_t noise = grid.variation.bits(read.id) % 256;
  switch (read.id) {
    case kNtid: return component_of(grid.threads, read.component);
    case kCtaid: return component_of(block.index, read.component);
    case kNctaid: return component_of(grid.blocks, read.component);
    case kIsExplicitCluster: return grid.cluster ? 1 : 0;
    case kClusterid: return component_of(block.cluster.index, read.component);
    case kNclusterid: return component_of(grid.clusters(), read.component);
    case kClusterCtaid: return component_of(grid.cluster_size().position_of(block.rank), read.component);
    case kClusterNctaid: return component_of(grid.cluster_size(), read.component);
    case kClusterCtarank: return block.rank;
    case kClusterNctarank: return grid.cluster_size().volume();
    // Where cooperative groups look for the launch's workspace.
    case kEnvreg: return read.component == 1 ? grid.workspace >> 32 : read.component == 2 ? grid.workspace : 0;
    case kNwarpid: return kHopper.warps_per_multiprocessor;
    case kSmid:
      return (grid.blocks.index_of(block.index) + grid.variation.bits(grid.blocks.index_of(block.index)) % 256) %
             kHopper.multiprocessors;
    case kNsmid: return kHopper.multiprocessors + noise;
    case kGridid: return grid.id + noise;
    case kPerformanceCounter: return noise;
    case kClock:
    case kClock64: return read_cycles(grid);
    case kClockHi: return read_cycles(grid) >> 32;
    case kGlobaltimer:
    case kGlobaltimerLo: return read_timer(grid);
    case kGlobaltimerHi: return read_timer(grid) >> 32;
    case kReservedSmemEnd: return kHopper.reserved_shared_bytes_in_use;
    case kReservedSmemCap: return kHopper.reserved_shared_bytes;
    case kTotalSmemSize: return align_up(shared_end - kHopper.reserved_shared_bytes, kHopper.shared_granule);
    case kAggrSmemSize: return shared_end;
    case kDynamicSmemSize: return grid.dynamic_shared_bytes;
    // Zero with no graph.
    default: return 0;
  }
}

void read_for_block(const Op& op, const Step& step) {
  const auto read = op.parameters<SpecialRead>();
  if (read.id >= kClock && read.id <= kGlobaltimerHi) {
    machine::Grid& grid = step.block.grid;
    step.block.scheduler.note_polling();
    grid.has_read_clock = true;
    if (grid.spin_detector != nullptr) grid.spin_detector->note_clock_read(step.block.here());
  }
  step.registers.fill(op.slots[0], step.threads, block_value(read, step.block));
}

bool varies_by_thread(Special id) { return id == kLaneid || id == kWarpid || (id >= kLanemaskEq && id <= kLanemaskGt); }

uint32_t thread_value(Special id, uint32_t thread, machine::Variation variation) {
  const uint32_t self = 1U << thread % kWarpSize;
  switch (id) {
    case kLaneid: return thread % kWarpSize;
    case kWarpid:
      return (thread / kWarpSize ^ static_cast<uint32_t>(variation.bits())) % kHopper.warps_per_multiprocessor;
    case kLanemaskEq: return self;
    case kLanemaskLt: return self - 1;
    case kLanemaskLe: return self | (self - 1);
    case kLanemaskGe: return ~(self - 1);
    default: return ~(self | (self - 1));
  }
}

void read_for_each_thread(const Op& op, const Step& step) {
  const Special id = op.parameters<SpecialRead>().id;
  step.threads.for_each([&](uint32_t thread) {
    step.registers.write(op.slots[0], thread, thread_value(id, thread, step.block.grid.variation));
  });
}

void read_thread_index(const Op& op, const Step& step) {
  const std::vector<uint32_t>& coordinates = step.block.grid.thread_coordinates[op.parameters<SpecialRead>().component];
  for (const uint32_t warp : step.threads.warps()) {
    machine::WarpCells<uint32_t> cells;
    std::copy_n(&coordinates[size_t{warp} * kWarpSize], kWarpSize, cells.begin());
    step.registers.set_cells(op.slots[0], warp, step.threads[warp], cells);
  }
}

}  // namespace

void read_shared_address(Emitter& emitter, Slot to, uint64_t offset) {
  const Handler read = [](const Op& op, const Step& step) {
    step.registers.fill(op.slots[0], step.threads, op.parameters<uint64_t>() + step.block.shared_base());
  };
  emitter.emit(read, {to}, offset);
}

void read_special_register(Emitter& emitter, Slot to, const ir::Value& special) {
  const SpecialRead read{special.special->id, special.component};
  emitter.emit(read.id == kTid && read.component < 3 ? vectorized<read_thread_index>(emitter)
               : varies_by_thread(read.id)           ? read_for_each_thread
                                                     : read_for_block,
               {to}, read);
}

uint64_t special_value(Special id, uint8_t component, const machine::Block& block, uint32_t thread) {
  if (id == kTid && component < 3) return block.grid.thread_coordinates[component][thread];
  return varies_by_thread(id) ? thread_value(id, thread, block.grid.variation) : block_value({id, component}, block);
}

}  // namespace ptxrun::ops
