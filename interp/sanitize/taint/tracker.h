// Every bit of each register and of memory has a shadow bit, which is set while it is undefined. Copies and arithmetic
// pass the shadow bits on without a report, which comes only when one reaches a use, or is in an output at the end.
// A tainted register, or word of memory, keeps only one origin. Textures and surfaces count as defined, and stores that
// look like a structure's padding are excused.
#pragma once

#include "interp/sanitize/taint/memory_taints.h"
#include "interp/sanitize/taint/register_taints.h"
#include "interp/sanitize/taint/taint_plan.h"

namespace ptxrun::sanitize {

/// Follows undefined bits through registers and memory, and reports those that reach an address, a branch or an output.
class TaintTracker final : public machine::Observer {
 public:
  TaintTracker(Reports& reports, GlobalTaints* carried) : reports_(reports), carried_(carried) {}

  // tracker.cpp
  void on_launch(Grid& grid) override;
  machine::Interest interest_in(const Site& site) override;
  void on_block_start(Block& block) override;
  void on_finish(Grid& grid) override;
  void on_yield(Grid& grid) override;
  void on_fault(Grid& grid, const Fault& fault) override;
  void before(const Site& site, const Step& step) override;

  // tracker_memory.cpp and tracker_calls.cpp
  void after(const Site& site, const Step& step) override;
  void on_access(const Site& site, const Step& step, const WarpAccess& access) override;
  void on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) override;
  void on_call(const Step& step, const Activation& callee, const machine::CallSite& call_site) override;
  void on_return(const Step& step, const machine::CallSite& call_site) override;
  void on_malloc(const Step& step, uint32_t thread, uint64_t address) override;
  void on_free(const Step& step, uint32_t thread, uint64_t address) override;

  // tracker_tensor_memory.cpp
  void on_tensor_access(const Site& site, const Step& step, const machine::TensorAccess& access) override;

  // tracker_collectives.cpp
  void on_collective(Block& block, std::span<const machine::Participants> participants) override;
  void on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) override;

 private:
  struct BlockState {
    RegisterTaints::ModuleRegisters module_registers;
    ThreadSet gathered;  ///< Threads that wait at an mma for the rest of their warp.
  };
  /// What lasts for one launch.
  struct Launch {
    Launch(Grid& of, GlobalTaints* carried)
        : grid(of),
          plans(of.config.kernel.analysis<TaintPlans>()),
          memory(of.config, carried),
          has_register_taints(plans.uses_carry_flag || !of.config.kernel.module_registers.empty()) {}

    Grid& grid;
    TaintPlans& plans;
    MemoryTaints memory;
    bool has_register_taints;  ///< Until some register has been tainted, few instructions have anything to do.
    std::unordered_map<const Block*, BlockState> blocks;
    std::unordered_map<const Activation*, RegisterTaints> calls;
    const Activation* latest_call = nullptr;
    RegisterTaints* latest_registers = nullptr;
  };
  class Parameter;
  using Location = MemoryTaints::Location;
  using Action = TaintPlan::Action;

  RegisterTaints& registers_of(const Block& block, const Activation* call) {
    return call == launch_->latest_call ? *launch_->latest_registers : switch_to(block, call);
  }
  RegisterTaints& registers_of(const Block& block) { return registers_of(block, block.here().activation); }
  RegisterTaints& switch_to(const Block& block, const Activation* call);
  /// The taint of an input of the instruction being run.
  Taint read(const TaintPlan::Input& input, const Block& block, uint32_t thread);

  void begin_call(const Block& block, const Activation& call, const ThreadSet& threads);
  void propagate(const TaintPlan& plan, const Site& site, const Step& step);
  void check_uses(const TaintPlan& plan, const Site& site, const Step& step);
  void compute(const TaintPlan& plan, const Step& step);
  void compute_in(const TaintPlan& plan, const Block& block, uint32_t thread);
  void define_results(const TaintPlan& plan, const Step& step);
  /// `what` is how `user` uses the value, such as "an address".
  void report(const Actor& user, std::string_view what, const Origin& origin);
  void check_outputs();

  void forget_stack(Block& block, uint32_t thread, uint32_t from, uint64_t to);
  void forget_parameters(const TaintPlan& plan, const Step& step);
  bool may_pass_taints(const Site& call, const machine::Code& callee);
  void note_stack_tops(const Step& step);
  void discard(const Site& site, const Step& step);
  void check_system_call(const Site& site, const Step& step);
  bool passes_whole(const TaintPlan& plan, const Location& start, const WarpAccess& access) const;
  void pass_lane(const TaintPlan& plan, const Site& site, const Location& location, const WarpAccess& access,
                 uint32_t index);
  void note_layout(const Site& site, const Location& start, const WarpAccess& access) const;
  void load(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size);
  void store(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size);
  void update(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size);
  void compare_and_swap(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size);

  void move_row(const TaintPlan& plan, const Site& site, const Location& row);
  void move_element(const TaintPlan& plan, const Site& site, const Location& location, uint32_t index);
  void gather_for_mma(const TaintPlan& plan, const Site& site, const Step& step);
  void multiply(const TaintPlan& plan, const Site& site, const Block& block, uint32_t warp);
  void multiply_chunk(const Site& site, const Location& chunk, uint32_t index);

  void move_cells(const TaintPlan& plan, const Site& site, Block& block, const machine::TensorAccess& access);
  void run_tensor_core(const Site& site, Block& block, const machine::TensorAccess& access);

  Reports& reports_;
  GlobalTaints* carried_;
  std::optional<Launch> launch_;

  // The state of the instruction being run.
  bool has_tainted_register_ = false;
  bool has_tainted_matrix_ = false;  ///< In shared memory, among those that the tensor core is about to read.
  uint32_t accessing_warp_ = 0;
  uint32_t accesses_ = 0;      ///< By that warp, so far.
  std::vector<Taint> taints_;  ///< Of its inputs, in one thread.
  std::vector<Bits> bits_;
  std::vector<uint32_t> stack_tops_;  ///< By thread, before an alloca.
  /// What the lanes before this one will have swapped into memory.
  std::vector<std::pair<const std::byte*, Uint128>> swaps_;
};

}  // namespace ptxrun::sanitize
