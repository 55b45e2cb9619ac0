#pragma once

#include "interp/sanitize/divergence/divergence_reports.h"

namespace ptxrun::sanitize {

/// Explains a block's fault if divergence caused it: a deadlock at barriers, or a matrix instruction in a partial warp.
class DivergentFaults {
 public:
  DivergentFaults(const Block& block, DivergenceReports& reports) : block_(block), reports_(reports) {}

  void on_exit(const ThreadSet& threads) {
    for (const uint32_t warp : threads.warps()) {
      if (threads[warp] == block_.alive()[warp]) continue;
      const machine::Position at = block_.here();
      exits_[warp] = {at.activation->code->function, at.op().instruction, first_thread(warp, threads[warp])};
    }
  }

  void explain(const Fault& fault) {
    if (reports_.clusters.contains(&block_.cluster)) return;
    if (fault.kind == FaultKind::kDeadlock) return explain_deadlock();
    const Actor faulting = Actor::in(block_, static_cast<uint32_t>(block_.config.threads.index_of(fault.thread)));
    if (fault.kind == FaultKind::kIllegalInstruction && faulting.site != nullptr && needs_all_lanes(*faulting.site) &&
        block_.alive()[faulting.thread / kWarpSize] != kAllLanes)
      report_alone(faulting, mnemonic_at(*faulting.site) + " needs all 32 lanes of the warp");
  }

 private:
  struct Exit {
    const ir::Function* function = nullptr;
    const ir::Instruction* instruction = nullptr;
    uint32_t thread = 0;
  };

  static bool needs_all_lanes(const Site& site) { return site.instruction->has(Effect::kWarp, Effect::kWgmmaQueue); }

  // If a thread spins, or waits at a collective or an mbarrier, then the barriers only wait for that thread.
  void explain_deadlock() {
    std::vector<std::pair<Actor, std::string>> waits;
    for (const Block& block : block_.cluster.blocks) {
      if (!block.scheduler.deferred().empty()) return;
      for (const machine::Blocked& each : block.cluster.blocked(block)) {
        const isa::Mnemonic& mnemonic = *each.position.op().instruction->mnemonic;
        if (mnemonic.family() == Family::kWarp || mnemonic.has(Effect::kMbarrier)) return;
        waits.emplace_back(Actor::at(each.position, block, each.threads.first_thread()), each.reason);
      }
    }
    const Actor& first = waits.front().first;
    const std::string message = fmt::format("{} waits for ever for {}", mnemonic_at(*first.site), waits.front().second);
    const auto other = std::ranges::find_if(
        waits, [&](const auto& wait) { return wait.first.site != first.site || wait.second != waits.front().second; });
    if (other == waits.end()) return report_alone(first, message);
    reports_.add(block_, first, "wait", other->first, "wait", message);
  }

  /// The other side, if there is one, is a lane that has exited.
  void report_alone(const Actor& waiter, const std::string& message) {
    reports_.all.add(Kind::kDivergentBarrier, *waiter.site, nullptr, [&] {
      const Dim3 size = block_.config.threads;
      Report report{.message = message, .sides = {waiter.side(size, "arrival")}};
      const auto& [function, instruction, thread] = exits_[waiter.thread / kWarpSize];
      if (function != nullptr && needs_all_lanes(*waiter.site))
        report.sides.push_back(
            {"exit", block_.index, size.position_of(thread), machine::frame_at(*function, instruction)});
      return report;
    });
  }

  const Block& block_;
  DivergenceReports& reports_;
  std::array<Exit, kMaxWarps> exits_;  ///< For each warp, the latest exit that left some of its lanes alive.
};

}  // namespace ptxrun::sanitize
