// The accumulator registers of a wgmma belong to it until its warp has waited for it, so any other use of them races.
#include <fmt/format.h>

#include <set>

#include "interp/sanitize/actor.h"
#include "interp/sanitize/checks.h"

namespace ptxrun::sanitize {
namespace {

class Accumulators final : public machine::Observer {
 public:
  explicit Accumulators(Reports& reports) : reports_(reports) {}

  void on_launch(Grid& grid) override {
    std::set<const ir::Register*> accumulators;
    for (const Site& site : grid.config.kernel.sites) {
      if (!site.instruction->has(Effect::kMma) || !site.instruction->has(Effect::kAsync)) continue;
      for (const ir::Value& value : site.instruction->operands.front().values) accumulators.insert(value.reg);
    }
    accumulators.erase(nullptr);
    warps_.clear();
    uses_.assign(accumulators.empty() ? 0 : grid.config.kernel.sites.size(), {});
    for (size_t i = 0; i < uses_.size(); ++i) {
      // Compilers move accumulators that are in flight, and ptxas gives both names one register.
      const ir::Instruction& instruction = *grid.config.kernel.sites[i].instruction;
      if (instruction.is(Opcode::kMov)) continue;
      ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
        if (accumulators.contains(value.reg)) uses_[i][value.reg] = is_written;
      });
    }
  }

  void on_block_end(Block& block) override { warps_.erase(&block); }

  void before(const Site& site, const Step& step) override {
    if (uses_.empty()) return;
    const bool uses_queue = site.instruction->has(Effect::kWgmmaQueue);
    if (!uses_queue && uses_[site.number].empty()) return;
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
    for (const auto& [reg, is_written] : uses_[site.number]) {
      const auto mma = std::ranges::find_if(
          state.in_flight, [&, reg = reg](const InFlight& each) { return uses_[each.site->number].contains(reg); });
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
  /// By site: the accumulators that it names, and whether it writes them.
  std::vector<std::map<const ir::Register*, bool>> uses_;
  std::map<const Block*, std::array<Warp, kMaxWarps>> warps_;
};

}  // namespace

Check accumulator_check(Reports& reports) { return std::make_unique<Accumulators>(reports); }

}  // namespace ptxrun::sanitize
