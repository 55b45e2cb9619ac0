#pragma once

#include <deque>
#include <vector>

#include "interp/machine/code.h"
#include "interp/machine/variation.h"

namespace ptxrun::machine {

/// One call in progress, with its registers. The threads of a block that came by the same chain of calls share it.
struct Activation {
  const Code* code = nullptr;
  Activation* caller = nullptr;
  Activation* far_caller = nullptr;  ///< A skip pointer: with these, any caller is O(log depth) moves away.
  uint32_t call_pc = 0;              ///< In the caller.
  uint32_t depth = 0;
  uint32_t threads = 0;          ///< In this call, or in calls made from it.
  uint64_t least_gpu_stack = 0;  ///< The bytes that a GPU would need at least, with its callers' frames.
  Registers registers;
  std::vector<Activation*> callees;
  std::vector<CacheLine> storage;
};

/// Where a thread is: an op, by its index `pc`, within an activation.
struct Position {
  Activation* activation = nullptr;
  uint32_t pc = 0;

  bool operator==(const Position&) const = default;
  const Op& op() const { return activation->code->ops[pc]; }
  Position next() const { return {activation, pc + 1}; }
  /// The position of the call that it is inside. In the kernel itself, the result has no activation.
  Position caller() const { return {activation->caller, activation->call_pc}; }
  /// Program order, in which the inside of a call lies between the call and the op after it.
  bool is_before(Position other) const {
    return activation == other.activation ? pc < other.pc : is_before_across_calls(other);
  }

 private:
  bool is_before_across_calls(Position other) const;
};

/// Owns the activations of one Block, which form a tree under the kernel's, and its module-scope registers.
class CallTree {
 public:
  CallTree(const Kernel& kernel, uint32_t warps);

  /// Forgets the module-scope registers of the previous block.
  void clear(Variation variation);
  /// Adds `threads` threads to the call of `code` from `call`, which is null for the kernel itself.
  /// Null if the calls in progress already hold too much memory.
  Activation* enter(Position call, const Code& code, uint32_t threads);
  void leave(Activation* activation, uint32_t threads);
  std::span<const std::byte> module_registers() const { return std::as_bytes(std::span(module_registers_)); }

 private:
  uint32_t warps_;
  std::vector<CacheLine> module_registers_;
  std::deque<Activation> activations_;
  std::vector<std::vector<Activation*>> unused_;  ///< By Code::number.
  uint64_t register_bytes_ = 0;
};

}  // namespace ptxrun::machine
