#include "interp/sanitize/races/early_exits.h"

#include <fmt/format.h>

namespace ptxrun::sanitize {

void EarlyExits::note(const CurrentAccess& access, Epoch epoch, uint32_t warp, Lanes lanes, const std::byte* at) {
  const Block& owner = *access.area->owner;
  const PendingAccess pending{access.site, access.block, epoch, warp, lanes, access.direction != Direction::kRead, at};
  if (owner.finished()) return report(owner, pending);
  owners_[&owner].accesses.insert_or_assign({access.site->number, epoch.agent, warp, lanes}, pending);
}

void EarlyExits::on_exit(Block& block, const ThreadSet& threads) {
  if ((block.cluster.blocks.size() == 1 && !owners_.contains(&block)) || threads.size() != block.alive().size()) return;
  Owner& state = owners_[&block];
  state.last_exit = machine::frame_at(block.here());
  state.last_thread = threads.first_thread();
}

void EarlyExits::on_block_end(Block& block) {
  const auto state = owners_.find(&block);
  if (state == owners_.end()) return;
  BlockClocks& clocks = order_.clocks_of(block);
  clocks.synchronize_block();
  for (auto [key, access] : state->second.accesses) {
    access.lanes = clocks.incomplete(0, access.epoch.agent, access.warp, access.lanes, access.epoch.time);
    if (access.lanes != 0) report(block, access);
  }
  owners_.erase(state);
}

void EarlyExits::report(const Block& owner, const PendingAccess& access) {
  reports_.add(Kind::kRace, *access.site, nullptr, [&] {
    const Owner& state = owners_.at(&owner);
    const Dim3 size = owner.config.threads;
    const uint32_t thread = first_thread(access.warp, access.lanes);
    const std::string role = role_of(order_.semantics_at(access.site->number), access.writes);
    return Report{.message = fmt::format("{} at {}, whose block may have exited", role,
                                         observe::describe(*access.block, thread, access.at)),
                  .sides = {Actor{access.site, access.block->index, thread}.side(size, role),
                            {"exit", owner.index, size.position_of(state.last_thread), state.last_exit}},
                  .hint = access.block == &owner
                              ? "a block must wait with cp.async.bulk.wait_group before it exits"
                              : "a block must wait for its visitors before it exits, as at a cluster barrier"};
  });
}

}  // namespace ptxrun::sanitize
