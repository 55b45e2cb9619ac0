// Threads that were expected at an instruction and are not there. One that exits has only returned early, unless it
// first went past the instruction.
#pragma once

#include <list>
#include <unordered_map>

#include "interp/ir/control_flow.h"
#include "interp/sanitize/actor.h"

namespace ptxrun::sanitize {

struct Absence {
  /// An instruction, by its index in a function's body.
  struct Place {
    const ir::Function* function;
    uint32_t index;
    bool operator==(const Place&) const = default;
  };
  struct Bypass {
    Actor actor;
    std::string role;
    machine::ThreadSet threads;
  };

  Actor first;  ///< A thread that did come.
  machine::ThreadSet missing;
  /// These three belong to the check: what kind of gathering this is, and the operands that `first` gave.
  uint32_t tag = 0;
  std::vector<Uint128> operands = {};
  bool is_in_same_turn = false;  ///< Of every loop, as all the missing.

  std::vector<Place> calls = {};  ///< From the kernel in to the instruction.
  machine::ThreadSet ahead = {};  ///< Those of the missing that are known not to be merely late.
  std::vector<Bypass> bypasses = {};

  /// Whether this thread, which has now come to the same place, had been beyond it and has gone round a loop.
  bool has_come_round(const machine::Block& block, uint32_t thread) const;
  /// The first time for each thread, at the op being run.
  void note_bypass(const machine::Block& block, machine::ThreadSet threads, std::string_view role);
};

/// The absences of every resident block.
class Absences {
 public:
  void clear();
  /// Oldest first.
  std::list<Absence>& in(const machine::Block& block) { return by_block_[&block]; }
  bool empty() const { return count_ == 0; }

  /// At the op being run.
  void open(machine::Block& block, Absence absence);
  template <class IsOver>
  void close(const machine::Block& block, const IsOver& is_over) {
    if (!empty()) count_ -= in(block).remove_if(is_over);
  }

  /// A missing thread has gone past an instruction if it has an effect in the code that follows it.
  void before(const machine::Site& site, const machine::Step& step);
  /// Calls `report` for each absence that some of these threads went past.
  void on_exit(const machine::Block& block, const machine::ThreadSet& threads,
               const std::function<void(const Absence&, const Absence::Bypass&)>& report);

 private:
  /// Where control can go in one function.
  class Paths {
   public:
    explicit Paths(const ir::Function& function) : flow_(ir::build_control_flow(function)) {}
    /// In one step or more.
    bool leads(uint32_t from, uint32_t to);

   private:
    uint32_t block_of(uint32_t index) const;

    ir::ControlFlow flow_;
    std::unordered_map<uint32_t, std::vector<bool>> reached_from_;  ///< By basic block.
  };

  bool leads(Absence::Place from, Absence::Place to);

  std::unordered_map<const machine::Block*, std::list<Absence>> by_block_;
  size_t count_ = 0;
  std::unordered_map<const ir::Function*, Paths> paths_;
};

}  // namespace ptxrun::sanitize
