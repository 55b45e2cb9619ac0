#include "interp/sanitize/races/race_report.h"

#include <fmt/format.h>

namespace ptxrun::sanitize {
namespace {

using Cause = Conflict::Cause;
using Queue = Semantics::Queue;

std::string_view missing_wait(const machine::Site& site, Queue queue) {
  if (queue == Queue::kProducts) return "wgmma.wait_group";
  if (site.instruction->operand("barrier") != nullptr) return "a wait at its mbarrier";
  return queue == Queue::kBulkCopies ? "cp.async.bulk.wait_group" : "cp.async.wait_group, or a wait at an mbarrier";
}

std::string hint_for(const Causality& causality, const CurrentAccess& access, uint32_t thread,
                     const Conflict& conflict) {
  const Record& earlier = conflict.earlier;
  const Scope distance = causality.distance(earlier.party, conflict.later_party);
  switch (conflict.cause) {
    case Cause::kNarrowScope:
      return fmt::format("both are strong, but each needs a scope of at least {}",
                         distance == Scope::kCluster ? ".cluster" : ".gpu");
    case Cause::kMixedSizes: return "both are strong, but they also have to be of one size";
    case Cause::kNoProxyFence: return "the write needs fence.proxy.async before the asynchronous read";
    case Cause::kNonCoherent: return "a non-coherent load may miss what the kernel itself has written";
    case Cause::kUnordered: break;
  }
  if (const Queue queue = causality.semantics(earlier.site).queue; queue != Queue::kNone) {
    return fmt::format("the earlier one is done only after {}, and other threads need a barrier after that",
                       missing_wait(access.block->config.kernel.sites[earlier.site], queue));
  }
  if (distance == Scope::kDevice) return "between blocks, only a release and an acquire of .gpu scope give order";
  if (distance == Scope::kCluster) return "no cluster barrier, mbarrier, or release and acquire orders them";
  return earlier.warp == thread / machine::kWarpSize ? "lanes of one warp also need a barrier, such as bar.warp.sync"
                                                     : "no barrier, or release and acquire, orders them";
}

}  // namespace

std::string role_of(const machine::Site& site, const Semantics& meaning, bool writes) {
  const ir::Instruction& instruction = *site.instruction;
  if (instruction.is_call()) return writes ? "free" : "read";
  if (meaning.is_mbarrier())
    return meaning.role == Semantics::Role::kMbarrierInit ? "mbarrier initialization" : "use of an mbarrier";
  const bool updates = instruction.is(Opcode::kAtom) || instruction.mnemonic->first_word() == "red" ||
                       instruction.has(Modifier::kReduce);
  return fmt::format("{}{}", meaning.queue != Queue::kNone ? "asynchronous " : "",
                     !writes   ? "read"
                     : updates ? "atomic update"
                               : "write");
}

void report_race(const Causality& causality, const CurrentAccess& access, uint32_t thread, const Conflict& conflict,
                 Reports& reports) {
  const machine::Grid& grid = access.block->grid;
  const Record& earlier = conflict.earlier;
  const machine::Site& other = grid.config.kernel.sites[earlier.site];
  reports.add(Kind::kRace, *access.site, &other, [&] {
    const std::string role =
        role_of(*access.site, causality.semantics(access.site->number), access.direction != machine::Direction::kRead);
    const std::string other_role = role_of(other, causality.semantics(earlier.site), conflict.earlier_writes);
    return Report{
        .message = fmt::format("{} after {}, at {}", role, other_role,
                               observe::describe(*access.block, thread, access.area->region.host + conflict.offset)),
        .sides = {side_at(*access.site, access.block->index, grid.config.threads, thread, role),
                  side_at(other, causality.info(earlier.party).block, grid.config.threads,
                          earlier.warp * machine::kWarpSize + machine::lowest(earlier.lanes), "earlier " + other_role)},
        .hint = hint_for(causality, access, thread, conflict)};
  });
}

}  // namespace ptxrun::sanitize
