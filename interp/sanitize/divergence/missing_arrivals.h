// A thread that misses an instruction and exits has only returned early, which is allowed. It has bypassed the
// instruction if it first stores or prints in code that the instruction leads to. That is reported only when the thread
// exits, because until then it may still arrive.
#pragma once

#include <list>

#include "interp/ir/control_flow.h"
#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

/// The threads that an instruction still needs, after others have arrived at it.
struct MissingArrival {
  struct StackFrame {
    const ir::Function* function;
    uint32_t index;  ///< Of an instruction in its body.
    bool operator==(const StackFrame&) const = default;
  };
  struct Bypass {
    Actor actor;
    std::string role;
    ThreadSet threads;
  };

  Actor first;  ///< A thread that did arrive.
  ThreadSet missing;
  uint32_t tag = 0;                    ///< The check's own key: a number of warps, or a member mask.
  std::vector<Uint128> operands = {};  ///< The values that `first` gave, if the others must match them.
  bool is_in_same_iteration = false;   ///< The missing threads were in the same iteration of every loop as `first`.

  std::vector<StackFrame> stack = {};  ///< From the kernel down to the instruction.
  ThreadSet ahead = {};                ///< Threads that are known not to be merely late.
  std::vector<Bypass> bypasses = {};

  /// Whether this thread, which is now at the instruction, was beyond it and has come around a loop.
  bool has_looped_back(const Block& block, uint32_t thread) const;
  /// Records the op being run as the bypass of those threads that have none yet.
  void note_bypass(const Block& block, ThreadSet threads, std::string_view role);
};

/// The missing arrivals of every resident block.
class MissingArrivals {
 public:
  /// Oldest first.
  std::list<MissingArrival>& in(const Block& block) { return by_block_[&block]; }
  bool empty() const { return count_ == 0; }

  /// Starts to wait for threads at the op being run.
  void open(Block& block, MissingArrival arrival);
  void close_if(const Block& block, const auto& is_over) {
    if (!empty()) count_ -= in(block).remove_if(is_over);
  }

  /// Whether before() has to hear of the instruction.
  static bool watches(const Site& site);
  /// Notes the bypasses that this step proves.
  void before(const Site& site, const Step& step);
  /// Calls `report` for each instruction that some of these threads bypassed.
  void on_exit(const Block& block, const ThreadSet& threads,
               const std::function<void(const MissingArrival&, const MissingArrival::Bypass&)>& report);

 private:
  /// Whether control can pass from one to the other within a function, in one step or more.
  bool reaches(MissingArrival::StackFrame from, MissingArrival::StackFrame to);

  std::unordered_map<const Block*, std::list<MissingArrival>> by_block_;
  size_t count_ = 0;
  std::unordered_map<const ir::Function*, ir::ControlFlow> flows_;
  std::unordered_map<const ir::BasicBlock*, std::vector<bool>> reachable_from_;
};

}  // namespace ptxrun::sanitize
