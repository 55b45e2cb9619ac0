#pragma once

#include "interp/sanitize/memory_taints.h"
#include "interp/sanitize/register_taints.h"
#include "interp/sanitize/taint_plan.h"

namespace ptxrun::sanitize {

/// Follows undefined bits through registers and memory, and reports those that reach an address, a branch or an output.
/// docs/guides/undefined.md gives the rules.
class UndefinedValues final : public machine::Observer {
 public:
  using Block = machine::Block;
  using Site = machine::Site;
  using Step = machine::Step;

  explicit UndefinedValues(Reports& reports) : reports_(reports) {}

  // undefined_values.cpp
  void on_launch(machine::Grid& grid) override;
  void on_block_start(Block& block) override;
  void on_finish(machine::Grid& grid) override;
  void before(const Site& site, const Step& step) override;

  // undefined_in_memory.cpp
  void on_access(const Site& site, const Step& step, const machine::WarpAccess& access) override;
  void on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) override;
  void on_call(const Step& step, const machine::Activation& callee, const machine::CallSite& places) override;
  void on_return(const Step& step, const machine::CallSite& places) override;
  void on_malloc(const Step& step, uint32_t thread, uint64_t address) override;
  void on_free(const Step& step, uint32_t thread, uint64_t address) override;

  // undefined_across_lanes.cpp
  void on_collective(Block& block, std::span<const machine::Participants> parties) override;
  void on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) override;

 private:
  struct BlockState {
    RegisterTaints::Lasting lasting;
    machine::ThreadSet gathered;  ///< At a product that waits for the rest of their warp.
  };
  /// What lasts for one launch.
  struct Launch {
    explicit Launch(machine::Grid& of) : grid(of), plans(of.config.kernel) {}

    machine::Grid& grid;
    TaintPlans plans;
    MemoryTaints memory;
    std::vector<std::pair<MemoryTaints::Spot, size_t>> unwritten;  ///< Of global memory, when the launch began.
    std::unordered_map<const Block*, BlockState> blocks;
    std::unordered_map<const machine::Activation*, RegisterTaints> calls;
    const machine::Activation* latest_call = nullptr;
    RegisterTaints* latest_registers = nullptr;
  };
  class Parameter;

  RegisterTaints& registers_of(const Block& block, const machine::Activation* call) {
    return call == launch_->latest_call ? *launch_->latest_registers : switch_to(block, call);
  }
  RegisterTaints& registers_of(const Block& block) { return registers_of(block, block.here().activation); }
  RegisterTaints& switch_to(const Block& block, const machine::Activation* call);
  /// By the instruction being run.
  Taint read(const TaintPlan::Input& input, const Block& block, uint32_t thread);

  void begin_call(const Block& block, const machine::Activation& call, const machine::ThreadSet& threads);
  void act(const TaintPlan& plan, const Site& site, const Step& step);
  void check_uses(const TaintPlan& plan, const Site& site, const Step& step);
  void compute(const TaintPlan& plan, const Step& step);
  void compute_in(const TaintPlan& plan, const Block& block, uint32_t thread);
  void define_results(const TaintPlan& plan, const Step& step);
  /// `what` is "an address"; `user` does that with the value.
  void report(const Actor& user, std::string_view what, const Origin& origin);

  void forget_stack(Block& block, uint32_t thread, uint32_t from, uint64_t to);
  void forget_parameters(const TaintPlan& plan, const Step& step);
  void allocate(const Site& site, const Step& step);
  void discard(const Site& site, const Step& step);
  void check_system_call(const Site& site, const Step& step);
  void load(const TaintPlan& plan, const Site& site, const MemoryTaints::Spot& spot, uint32_t size);
  void store(const TaintPlan& plan, const Site& site, const MemoryTaints::Spot& spot, uint32_t size);
  void update(const TaintPlan& plan, const Site& site, const MemoryTaints::Spot& spot, uint32_t size);

  void move_row(const TaintPlan& plan, const Site& site, const MemoryTaints::Spot& row);
  void move_element(const TaintPlan& plan, const Site& site, const MemoryTaints::Spot& spot, uint32_t index);
  void gather_product(const TaintPlan& plan, const Site& site, const Step& step);
  void multiply(const TaintPlan& plan, const Site& site, const Block& block, uint32_t warp);
  void multiply_chunk(const Site& site, const MemoryTaints::Spot& chunk, uint32_t index);

  Reports& reports_;
  std::optional<Launch> launch_;

  // These are of the instruction being run.
  bool meets_taint_ = false;  ///< In its registers.
  uint32_t accessing_warp_ = 0;
  uint32_t accesses_ = 0;      ///< By that warp, so far.
  std::vector<Taint> taints_;  ///< Of its inputs, in one thread.
  std::vector<Bits> bits_;
};

}  // namespace ptxrun::sanitize
