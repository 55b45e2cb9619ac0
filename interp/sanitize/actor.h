#pragma once

#include "interp/machine/cluster.h"
#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

/// A thread at an instruction, kept in case a report needs it.
struct Actor {
  const machine::Site* site = nullptr;
  Dim3 block;
  uint32_t thread = 0;

  /// At the op being run.
  static Actor in(const machine::Block& block, uint32_t thread) { return at(block.here(), block, thread); }
  static Actor at(machine::Position position, const machine::Block& block, uint32_t thread) {
    return {position.op().site, block.index, thread};
  }
  Report::Side side(Dim3 block_size, std::string role) const {
    return side_at(*site, block, block_size, thread, std::move(role));
  }
};

/// What a register or constant operand holds in one thread, with any offset that it adds.
inline Uint128 value_of(const ir::Value& value, const machine::Block& block, const machine::Activation& call,
                        uint32_t thread) {
  if (value.kind != ir::Value::Kind::kRegister) return value.bits;
  machine::Slot slot = block.config.kernel.slot_of(*value.reg, *call.code);
  slot.inverted = value.negated;
  return call.registers.read(slot, thread) + value.bits;
}

inline Uint128 value_of(const ir::Value& value, const machine::Block& block, uint32_t thread) {
  return value_of(value, block, *block.here().activation, thread);
}

/// The block in which a fault happened.
inline machine::Block* block_of(const Fault& fault, const machine::Grid& grid) {
  for (machine::Cluster* cluster : grid.resident) {
    for (machine::Block& block : cluster->blocks) {
      if (block.index == fault.block) return &block;
    }
  }
  return nullptr;
}

}  // namespace ptxrun::sanitize
