// What all the checks share: the machine's basic names, and how to identify a thread and read its operands.
#pragma once

#include "interp/ir/callers.h"
#include "interp/machine/cluster.h"
#include "interp/sanitize/places.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

using machine::Activation;
using machine::Block;
using machine::Direction;
using machine::Grid;
using machine::kAllLanes;
using machine::kMaxWarps;
using machine::kWarpSize;
using machine::Lanes;
using machine::lowest;
using machine::SetBits;
using machine::Site;
using machine::Step;
using machine::ThreadSet;
using machine::WarpAccess;
using machine::WarpCells;

constexpr Lanes lane_bit(uint32_t thread) { return Lanes{1} << thread % kWarpSize; }
constexpr uint32_t first_thread(uint32_t warp, Lanes lanes) { return warp * kWarpSize + lowest(lanes); }

/// A thread at an instruction, kept in case a report needs it.
struct Actor {
  const Site* site = nullptr;
  Dim3 block;
  uint32_t thread = 0;

  /// The thread at the op being run.
  static Actor in(const Block& block, uint32_t thread) { return at(block.here(), block, thread); }
  static Actor at(machine::Position position, const Block& block, uint32_t thread) {
    return {position.op().site, block.index, thread};
  }
  Report::Side side(Dim3 block_size, std::string role) const {
    ir::Callers callers = ir::callers_of(*site->code->function, *site->entry);
    return {.role = std::move(role),
            .block = block,
            .thread = block_size.position_of(thread),
            .frame = machine::frame_at(*site->code->function, site->instruction),
            .kernel = std::string(site->entry->name),
            .callers = std::move(callers.certain),
            .possible_callers = std::move(callers.possible)};
  }
};

/// What a register or constant operand holds in one thread, with any offset that it adds.
inline Uint128 value_of(const ir::Value& value, const Block& block, const Activation& call, uint32_t thread) {
  if (value.kind != ir::Value::Kind::kRegister) return value.bits;
  machine::Slot slot = block.config.kernel.slot_of(*value.reg, *call.code);
  slot.inverted = value.negated;
  return call.registers.read(slot, thread) + value.bits;
}

inline Uint128 value_of(const ir::Value& value, const Block& block, uint32_t thread) {
  return value_of(value, block, *block.here().activation, thread);
}

/// The block in which a fault happened, if it is still resident.
inline Block* block_of(const Fault& fault, const Grid& grid) {
  for (machine::Cluster* cluster : grid.resident) {
    const auto block = std::ranges::find(cluster->blocks, fault.block, &Block::index);
    if (block != cluster->blocks.end()) return &*block;
  }
  return nullptr;
}

}  // namespace ptxrun::sanitize
