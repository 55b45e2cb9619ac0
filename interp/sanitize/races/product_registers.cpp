// The sums of a wgmma belong to it until its warp has waited for it.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "interp/machine/block.h"
#include "interp/sanitize/races/races.h"

namespace ptxrun::sanitize {
namespace {

using machine::Site;

bool is_product(const Site& site) { return site.instruction->is(Opcode::kWgmmaMmaAsync); }

class ProductRegisters final : public machine::Observer {
 public:
  explicit ProductRegisters(Reports& reports) : reports_(reports) {}

  void on_launch(machine::Grid& grid) override {
    std::set<const ir::Register*> sums;
    for (const Site& site : grid.config.kernel.sites) {
      if (!is_product(site)) continue;
      for (const ir::Value& sum : site.instruction->operands.front().values) sums.insert(sum.reg);
    }
    sums.erase(nullptr);
    warps_.clear();
    uses_.assign(sums.empty() ? 0 : grid.config.kernel.sites.size(), {});
    for (size_t i = 0; i < uses_.size(); ++i) {
      // Compilers move sums that are in flight, and ptxas gives both names one register.
      const ir::Instruction& instruction = *grid.config.kernel.sites[i].instruction;
      if (instruction.is(Opcode::kMov)) continue;
      ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
        if (sums.contains(value.reg)) uses_[i][value.reg] = is_written;
      });
    }
  }

  void on_block_end(machine::Block& block) override { warps_.erase(&block); }

  void before(const Site& site, const machine::Step& step) override {
    if (uses_.empty()) return;
    const ir::Instruction& instruction = *site.instruction;
    const bool is_wgmma = instruction.mnemonic->first_word() == "wgmma";
    if (!is_wgmma && uses_[site.number].empty()) return;
    auto& warps = warps_[&step.block];
    for (const uint32_t warp : step.threads.warps()) {
      if (!is_wgmma) {
        check(site, step, warp, warps[warp]);
      } else if ((step.threads[warp] & 1) != 0) {
        follow(site, warps[warp]);
      }
    }
  }

 private:
  struct InFlight {
    const Site* site;
    uint64_t group;
  };
  struct Warp {
    std::vector<InFlight> products;
    uint64_t groups = 0;
  };

  static void follow(const Site& site, Warp& warp) {
    if (is_product(site)) warp.products.push_back({&site, warp.groups});
    if (site.instruction->is(Opcode::kWgmmaCommitGroup)) ++warp.groups;
    if (const ir::Operand* pending = site.instruction->operand("pending"))
      std::erase_if(warp.products,
                    [&](const InFlight& each) { return each.group + pending->values.front().bits < warp.groups; });
  }

  void check(const Site& site, const machine::Step& step, uint32_t warp, const Warp& state) {
    for (const auto& [reg, is_written] : uses_[site.number]) {
      const auto product = std::ranges::find_if(
          state.products, [&, sum = reg](const InFlight& each) { return uses_[each.site->number].contains(sum); });
      if (product == state.products.end()) continue;
      const Dim3 size = step.block.config.threads;
      const uint32_t thread = warp * machine::kWarpSize + machine::lowest(step.threads[warp]);
      const char* const role = is_written ? "write" : "read";
      reports_.add(Kind::kRace, site, product->site, [&, &name = reg->name] {
        return Report{.message = fmt::format("{} after asynchronous write, of register {}", role, name),
                      .sides = {side_at(site, step.block.index, size, thread, role),
                                side_at(*product->site, step.block.index, size, thread, "earlier asynchronous write")},
                      .hint = "the earlier one is done only after wgmma.commit_group and wgmma.wait_group"};
      });
      return;
    }
  }

  Reports& reports_;
  std::vector<std::map<const ir::Register*, bool>>
      uses_;  ///< By site: the sums that it names, and whether it writes them.
  std::map<const machine::Block*, std::array<Warp, machine::kMaxWarps>> warps_;
};

}  // namespace

std::unique_ptr<machine::Observer> product_register_check(Reports& reports) {
  return std::make_unique<ProductRegisters>(reports);
}

}  // namespace ptxrun::sanitize
