#pragma once

#include "interp/sanitize/divergence/divergence_reports.h"

namespace ptxrun::sanitize {

/// Checks that all arrivals in one phase of a block's barrier give the same thread count, and that all or none reduce.
class BarrierPhases {
 public:
  void arrive(const Site& site, const Step& step, DivergenceReports& reports) {
    const Block& block = step.block;
    const ir::Value& id = site.instruction->operand("id")->values.front();
    const ir::Operand* const count = site.instruction->operand("threads");
    const bool reduces = site.instruction->has(Modifier::kRed);
    for (const uint32_t warp : step.threads.warps()) {
      const uint32_t thread = first_thread(warp, step.threads[warp]);
      const auto number = static_cast<uint32_t>(value_of(id, block, thread));
      if (number >= firsts_.size()) return;
      const auto given = static_cast<uint32_t>(count != nullptr ? value_of(count->values.front(), block, thread) : 0);
      const uint32_t threads = given != 0 ? given : block.config.warps_per_block() * kWarpSize;
      const Arrival own{Actor::in(block, thread), threads, reduces};
      const Arrival& first = firsts_[number] ? *firsts_[number] : firsts_[number].emplace(own);
      if (first.threads != own.threads) {
        reports.add(block, own.actor, own.role(), first.actor, first.role(),
                    fmt::format("threads disagree on the count of barrier {}", number));
      } else if (first.reduces != own.reduces) {
        reports.add(block, own.actor, "arrival", first.actor, "arrival",
                    fmt::format("only some threads reduce at barrier {}", number));
      }
    }
  }

  void release(uint32_t barrier) { firsts_[barrier].reset(); }

 private:
  struct Arrival {
    Actor actor;
    uint32_t threads;
    bool reduces;

    std::string role() const { return fmt::format("arrival for {} threads", threads); }
  };

  std::array<std::optional<Arrival>, machine::Barriers::kCount> firsts_;  ///< In each barrier's current phase.
};

}  // namespace ptxrun::sanitize
