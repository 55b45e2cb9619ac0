#include "interp/sanitize/races/early_exits.h"

#include <fmt/format.h>

#include "interp/machine/cluster.h"

namespace ptxrun::sanitize {

using machine::Block;

void EarlyExits::note(const CurrentAccess& access, Stamp stamp, uint32_t warp, Lanes lanes, const std::byte* at) {
  const Block& owner = *access.area->owner;
  const Visit visit{access.site, access.block, stamp, warp, lanes, access.direction != machine::Direction::kRead, at};
  if (owner.finished()) return report(owner, visit);
  hosts_[&owner].visits.insert_or_assign({access.site->number, stamp.party, warp, lanes}, visit);
}

void EarlyExits::on_exit(Block& block, const machine::ThreadSet& threads) {
  if ((block.cluster.blocks.size() == 1 && !hosts_.contains(&block)) || threads.size() != block.alive().size()) return;
  Host& host = hosts_[&block];
  host.last_exit = machine::frame_at(block.here());
  host.last_thread = threads.first_thread();
}

void EarlyExits::on_block_end(Block& block) {
  const auto host = hosts_.find(&block);
  if (host == hosts_.end()) return;
  BlockKnowledge& knowledge = causality_.knowledge(block);
  knowledge.synchronize_block();
  for (auto [key, visit] : host->second.visits) {
    visit.lanes = knowledge.not_ended(0, visit.stamp.party, visit.warp, visit.lanes, visit.stamp.time);
    if (visit.lanes != 0) report(block, visit);
  }
  hosts_.erase(host);
}

void EarlyExits::report(const Block& owner, const Visit& visit) {
  reports_.add(Kind::kRace, *visit.site, nullptr, [&] {
    const Host& host = hosts_.at(&owner);
    const Dim3 size = owner.config.threads;
    const uint32_t thread = visit.warp * machine::kWarpSize + machine::lowest(visit.lanes);
    const std::string role = role_of(*visit.site, causality_.semantics(visit.site->number), visit.writes);
    return Report{.message = fmt::format("{} at {}, whose block may have exited", role,
                                         observe::describe(*visit.block, thread, visit.at)),
                  .sides = {side_at(*visit.site, visit.block->index, size, thread, role),
                            {"exit", owner.index, size.position_of(host.last_thread), host.last_exit}},
                  .hint = visit.block == &owner
                              ? "a block must wait with cp.async.bulk.wait_group before it exits"
                              : "a block must wait for its visitors before it exits, as at a cluster barrier"};
  });
}

}  // namespace ptxrun::sanitize
