// One observer drives all the checks of divergence, which share the arrivals that are missing.
#include "interp/ops/control.h"
#include "interp/sanitize/checks.h"
#include "interp/sanitize/divergence/aligned_instructions.h"
#include "interp/sanitize/divergence/barrier_phases.h"
#include "interp/sanitize/divergence/divergent_faults.h"

namespace ptxrun::sanitize {
namespace {

/// What the checks need to know of each instruction of a kernel.
struct DivergenceSites {
  struct Info {
    UniformOperands operands;
    isa::Effects effects;
    bool is_loop_header = false;
  };

  explicit DivergenceSites(const machine::Kernel& kernel) {
    for (const Site& site : kernel.sites) all.push_back({{site, kernel}, site.instruction->effects()});
    if (std::ranges::none_of(all, [](const Info& each) { return each.effects.has(Effect::kAligned); })) return;
    for (const machine::Code& code : kernel.functions) find_loop_headers(code);
  }

  void find_loop_headers(const machine::Code& code) {
    for (uint32_t pc = 0; pc < code.ops.size(); ++pc) {
      const auto note_target = [&](uint32_t target) {
        if (target <= pc) all[code.ops[target].site->number].is_loop_header = true;
      };
      if (const auto* jump = code.ops[pc].get_if<ops::Jump>()) note_target(jump->target);
      if (const auto* table = code.ops[pc].get_if<ops::JumpTable>())
        std::ranges::for_each(*table->targets, note_target);
    }
  }

  std::vector<Info> all;
};

class Divergence final : public machine::Observer {
 public:
  explicit Divergence(Reports& reports) : reports_{reports} {}

  void on_launch(Grid& grid) override {
    blocks_.clear();
    reports_.clusters.clear();
    missing_ = {};
    sites_ = grid.config.kernel.analysis<DivergenceSites>().all;
  }

  machine::Interest interest_in(const Site& site) override {
    const auto& [operands, effects, is_loop_header] = sites_[site.number];
    return {.before = is_loop_header || operands.may_differ() || effects.has(Effect::kAligned, Effect::kBlock) ||
                      MissingArrivals::watches(site)};
  }

  void on_block_start(Block& block) override {
    blocks_.erase(&block);
    blocks_.emplace(&block, BlockChecks{{block, missing_, reports_}, {}, {block, reports_}});
    reports_.clusters.erase(&block.cluster);
  }

  void before(const Site& site, const Step& step) override {
    if (!missing_.empty()) missing_.before(site, step);
    const auto& [operands, effects, is_loop_header] = sites_[site.number];
    if (is_loop_header) blocks_.at(&step.block).aligned.on_loop_header();
    const bool some_lanes_skip = operands.may_differ() && operands.check(site, step, reports_);
    if (!effects.has(Effect::kAligned, Effect::kBlock) || step.threads.empty()) return;
    BlockChecks& checks = blocks_.at(&step.block);
    if (some_lanes_skip) checks.aligned.give_up();
    if (effects.has(Effect::kAligned)) checks.aligned.arrive(site, step, operands);
    if (effects.has(Effect::kBlock)) checks.barriers.arrive(site, step, reports_);
  }

  void on_barrier_release(Block& block, uint32_t barrier, std::span<const machine::Group> waiting) override {
    BlockChecks& checks = blocks_.at(&block);
    checks.barriers.release(barrier);
    for (const machine::Group& group : waiting) checks.aligned.on_barrier_release(group.threads);
  }

  void on_exit(Block& block, const ThreadSet& threads) override {
    BlockChecks& checks = blocks_.at(&block);
    checks.faults.on_exit(threads);
    checks.aligned.on_exit(threads);
  }

  void on_fault(Grid& grid, const Fault& fault) override {
    if (const auto found = blocks_.find(block_of(fault, grid)); found != blocks_.end())
      found->second.faults.explain(fault);
  }

 private:
  struct BlockChecks {
    AlignedInstructions aligned;
    BarrierPhases barriers;
    DivergentFaults faults;
  };

  DivergenceReports reports_;
  MissingArrivals missing_;
  std::span<const DivergenceSites::Info> sites_;
  std::unordered_map<const Block*, BlockChecks> blocks_;
};

}  // namespace

Check divergence_check(Reports& reports) { return std::make_unique<Divergence>(reports); }

}  // namespace ptxrun::sanitize
