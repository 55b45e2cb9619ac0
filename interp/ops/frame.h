// Two values share a slot only if no thread can need both at once. A register that is live across basic blocks, is
// uniform or invariant, or is a parameter or an asynchronous result is pinned: it keeps its slot throughout. Any other
// holds a slot from its first mention in a basic block to its last, and a temporary holds one for one instruction.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "interp/ir/liveness.h"
#include "interp/machine/code.h"
#include "interp/machine/variation.h"
#include "interp/ops/options.h"
#include "interp/ops/slot_allocator.h"
#include "interp/ops/uniformity.h"

namespace ptxrun::ops {

/// Assigns slots to one function's registers and constants, and offsets to its stack variables.
class Frame {
 public:
  /// `stacks_differ` if threads that came by the same calls may have stacks of different sizes.
  Frame(const ir::Function& function, const ir::ControlFlow& flow, machine::Code& code, const Options& options,
        bool stacks_differ);

  /// Pins every register of `source`, which the function is or was rewritten from, and records in the Code where they
  /// and its variables are, for observers.
  void expose(const ir::Function& source);

  machine::Slot slot_of(const ir::Register& reg);
  bool is_read(const ir::Register& reg) const { return reg.module_scope || liveness_.is_read[reg.index]; }
  /// Whether an asynchronous mma writes it.
  bool accumulates(const ir::Register& reg) const { return !reg.module_scope && accumulates_[reg.index]; }
  /// A slot that lasts until the end of the instruction.
  machine::Slot temporary(uint8_t cell_size);
  machine::Slot constant(uint64_t bits, uint8_t cell_size);
  machine::Slot carry_flag();
  /// The offset from the frame pointer; nothing for a variable that lives elsewhere.
  std::optional<uint32_t> offset_of(const ir::Variable& variable) const;
  /// Nothing for a variable that lives in memory. One that does not still has its offset, so that others keep theirs.
  std::optional<machine::Slot> register_for(const ir::Variable& variable) const;

  void begin_block(const ir::BasicBlock& block);
  /// Returns whether the instruction is uniform. Then so are its temporaries.
  bool begin_instruction(uint32_t index) { return is_uniform_now_ = uniformity_.instructions[index]; }
  bool is_invariant(uint32_t index) const { return uniformity_.invariant_instructions[index]; }
  void end_instruction(uint32_t index);
  /// Completes the Code's description of its frame.
  void finish();

 private:
  void place_variables(const ir::ControlFlow& flow, machine::Variation variation);
  void place_scalar_parameters(const ir::ControlFlow& flow);
  SlotAllocator& allocator(bool is_uniform) { return is_uniform ? uniform_allocator_ : allocator_; }
  machine::ParameterLocation location_of(const ir::Parameter& parameter);

  const ir::Function& function_;
  machine::Code& code_;
  ir::Liveness liveness_;
  Uniformity uniformity_;
  bool is_uniform_now_ = false;
  SlotAllocator allocator_{machine::Bank::kFrame};
  SlotAllocator uniform_allocator_{machine::Bank::kUniform};
  std::vector<std::optional<machine::Slot>> slots_;  ///< By register.
  std::vector<bool> is_pinned_;
  std::vector<bool> accumulates_;
  std::vector<uint32_t> last_mention_;
  std::vector<uint32_t> first_op_;  ///< For each register, the op at which it took its slot.
  std::vector<machine::Slot> temporaries_;
  machine::Slot carry_flag_;
  bool uses_carry_flag_;
  std::map<std::pair<uint64_t, uint8_t>, machine::Slot> constants_;
  std::unordered_map<const ir::Variable*, uint32_t> offsets_;
  std::unordered_map<const ir::Variable*, machine::Slot> parameter_registers_;
};

}  // namespace ptxrun::ops
