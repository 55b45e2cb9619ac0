#pragma once

#include "interp/sanitize/races/race_report.h"

namespace ptxrun::sanitize {

/// A word that a thread polls is a flag, whose volatile accesses do not race. Since the poll may come last, the races
/// of volatile accesses are kept until their block ends, or for global memory their launch.
class Flags final : public machine::Observer {
 public:
  Flags(const HappensBefore& order, Reports& reports) : order_(order), reports_(reports) {}

  void report_unless_polled(const Race& race);

  void on_launch(Grid& /*grid*/) override { memories_.clear(); }
  machine::Interest interest_in(const Site& site) override;
  void on_access(const Site& site, const Step& step, const WarpAccess& access) override;
  void on_block_end(Block& block) override { judge(&block); }
  void on_finish(Grid& /*grid*/) override { judge(nullptr); }
  void on_fault(Grid& grid, const Fault& fault) override;

 private:
  struct Suspect {
    Race race;
    uint64_t count;
  };
  /// Global memory, or one block's shared memory.
  struct Memory {
    std::unordered_map<uintptr_t, uint32_t> polled;                          ///< For each line, a bit for each word.
    std::map<std::pair<uint32_t, uint32_t>, std::vector<Suspect>> suspects;  ///< By pair of sites; one for each word.

    bool is_flag(const std::byte* at) const;
  };

  void judge(const Block* owner);

  const HappensBefore& order_;
  Reports& reports_;
  std::map<const Block*, Memory> memories_;  ///< By owner, which is null for global memory.
};

}  // namespace ptxrun::sanitize
