// The accumulator registers of a wgmma belong to it until its warp has waited for it, so any other use of them races.
#include <fmt/format.h>

#include <set>

#include "interp/sanitize/actor.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

/// The accumulators that each of a kernel's sites names, and whether it writes them.
class AccumulatorUses {
 public:
  using Uses = std::map<const ir::Register*, bool>;

  explicit AccumulatorUses(const machine::Kernel& kernel) {
    std::set<const ir::Register*> accumulators;
    for (const Site& site : kernel.sites) {
      if (!site.instruction->has(Effect::kMma) || !site.instruction->has(Effect::kAsync)) continue;
      for (const ir::Value& value : site.instruction->operands.front().values) accumulators.insert(value.reg);
    }
    accumulators.erase(nullptr);
    uses_.resize(accumulators.empty() ? 0 : kernel.sites.size());
    for (size_t i = 0; i < uses_.size(); ++i) {
      // Compilers move accumulators that are in flight, and ptxas gives both names one register.
      const ir::Instruction& instruction = *kernel.sites[i].instruction;
      if (instruction.is(Opcode::kMov)) continue;
      ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
        if (accumulators.contains(value.reg)) uses_[i][value.reg] = is_written;
      });
    }
  }

  bool empty() const { return uses_.empty(); }
  const Uses& at(const Site& site) const { return uses_[site.number]; }

 private:
  std::vector<Uses> uses_;
};

class Accumulators final : public machine::Observer {
 public:
  explicit Accumulators(Reports& reports) : reports_(reports) {}

  void on_launch(Grid& grid) override {
    uses_ = &grid.config.kernel.analysis<AccumulatorUses>();
    warps_.clear();
  }
  machine::Interest interest_in(const Site& site) override {
    return {.before = !uses_->empty() && (site.instruction->has(Effect::kWgmmaQueue) || !uses_->at(site).empty())};
  }
  void on_block_end(Block& block) override { warps_.erase(&block); }

  void before(const Site& site, const Step& step) override {
    const bool uses_queue = site.instruction->has(Effect::kWgmmaQueue);
    auto& warps = warps_[&step.block];
    for (const uint32_t warp : step.threads.warps()) {
      if (!uses_queue) {
        check(site, step, warp, warps[warp]);
      } else if ((step.threads[warp] & 1) != 0) {
        update_queue(site, warps[warp]);
      }
    }
  }

 private:
  struct InFlight {
    const Site* site;
    uint64_t group;
  };
  struct Warp {
    std::vector<InFlight> in_flight;
    uint64_t groups = 0;  ///< Committed so far.
  };

  static void update_queue(const Site& site, Warp& warp) {
    if (site.instruction->has(Effect::kMma)) warp.in_flight.push_back({&site, warp.groups});
    if (site.instruction->has(Effect::kCommit)) ++warp.groups;
    if (!site.instruction->has(Effect::kWait)) return;
    const uint64_t pending = site.instruction->operand("pending")->values.front().bits;
    std::erase_if(warp.in_flight, [&](const InFlight& each) { return each.group + pending < warp.groups; });
  }

  void check(const Site& site, const Step& step, uint32_t warp, const Warp& state) {
    for (const auto& [reg, is_written] : uses_->at(site)) {
      const auto mma = std::ranges::find_if(
          state.in_flight, [&, reg = reg](const InFlight& each) { return uses_->at(*each.site).contains(reg); });
      if (mma == state.in_flight.end()) continue;
      const Actor user = Actor::in(step.block, first_thread(warp, step.threads[warp]));
      const Actor issuer{mma->site, user.block, user.thread};
      const Dim3 size = step.block.config.threads;
      const char* const role = is_written ? "write" : "read";
      return reports_.add(Kind::kRace, site, mma->site, [&, &name = reg->name] {
        return Report{.message = fmt::format("{} after asynchronous write, of register {}", role, name),
                      .sides = {user.side(size, role), issuer.side(size, "earlier asynchronous write")},
                      .hint = "the earlier one is done only after wgmma.commit_group and wgmma.wait_group"};
      });
    }
  }

  Reports& reports_;
  const AccumulatorUses* uses_ = nullptr;
  std::map<const Block*, std::array<Warp, kMaxWarps>> warps_;
};

}  // namespace

Check accumulator_check(Reports& reports) { return std::make_unique<Accumulators>(reports); }

}  // namespace ptxrun::sanitize
