#pragma once

#include "interp/sanitize/races/race_report.h"

namespace ptxrun::sanitize {

/// A block's shared memory goes with it, so its exit races with other blocks' accesses and with its own bulk copies.
class EarlyExits final : public machine::Observer {
 public:
  EarlyExits(Causality& causality, Reports& reports) : causality_(causality), reports_(reports) {}

  /// For an access that the owner of the memory has to outlive. `at` is its first lane's.
  void note(const CurrentAccess& access, Stamp stamp, uint32_t warp, Lanes lanes, const std::byte* at);

  void on_launch(machine::Grid& /*grid*/) override { hosts_.clear(); }
  void on_exit(machine::Block& block, const machine::ThreadSet& threads) override;
  void on_block_end(machine::Block& block) override;

 private:
  struct Visit {
    const machine::Site* site;
    machine::Block* block;
    Stamp stamp;
    uint32_t warp;
    Lanes lanes;
    bool writes;
    const std::byte* at;
  };

  struct Host {
    std::map<std::tuple<uint32_t, Party, uint32_t, Lanes>, Visit> visits;  ///< The latest of each site and threads.
    Fault::Frame last_exit;
    uint32_t last_thread = 0;
  };

  void report(const machine::Block& owner, const Visit& visit);

  Causality& causality_;
  Reports& reports_;
  std::map<const machine::Block*, Host> hosts_;
};

}  // namespace ptxrun::sanitize
