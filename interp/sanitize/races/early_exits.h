#pragma once

#include "interp/sanitize/races/race_report.h"

namespace ptxrun::sanitize {

/// A block's shared memory goes with it, so its exit races with other blocks' accesses and with its own bulk copies.
class EarlyExits final : public machine::Observer {
 public:
  EarlyExits(HappensBefore& order, Reports& reports) : order_(order), reports_(reports) {}

  /// Records an access that the owner of the memory has to outlive. `at` is its first lane's address.
  void note(const CurrentAccess& access, Epoch epoch, uint32_t warp, Lanes lanes, const std::byte* at);

  void on_launch(Grid& /*grid*/) override { owners_.clear(); }
  machine::Interest interest_in(const Site& /*site*/) override { return {}; }
  void on_exit(Block& block, const ThreadSet& threads) override;
  void on_block_end(Block& block) override;

 private:
  struct PendingAccess {
    const Site* site;
    Block* block;
    Epoch epoch;
    uint32_t warp;
    Lanes lanes;
    bool writes;
    const std::byte* at;
  };

  struct Owner {
    std::map<std::tuple<uint32_t, Agent, uint32_t, Lanes>, PendingAccess> accesses;  ///< The latest of each.
    Fault::Frame last_exit;
    uint32_t last_thread = 0;
  };

  void report(const Block& owner, const PendingAccess& access);

  HappensBefore& order_;
  Reports& reports_;
  std::map<const Block*, Owner> owners_;
};

}  // namespace ptxrun::sanitize
