#include "interp/sanitize/races/race_report.h"

#include <fmt/format.h>

#include "interp/machine/address_names.h"

namespace ptxrun::sanitize {
namespace {

using Cause = Conflict::Cause;

std::string_view missing_wait(const Semantics& work) {
  if (work.queue == Queue::kWgmma) return "wgmma.wait_group";
  if (work.queue == Queue::kTensorCore) return "tcgen05.commit and a wait at its mbarrier";
  if (work.has(Effect::kMbarrier)) return "a wait at its mbarrier";
  return work.queue == Queue::kBulkCopies ? "cp.async.bulk.wait_group"
                                          : "cp.async.wait_group, or a wait at an mbarrier";
}

std::string_view fence_for(Scope distance) {
  return distance == Scope::kBlock ? "__threadfence_block()" : "__threadfence()";
}

std::string missing_order(const HappensBefore& order, const Race& race, Scope distance) {
  if (distance == Scope::kCluster) return "blocks of a cluster need cluster.sync() or an mbarrier between the two";
  if (distance == Scope::kDevice) {
    return "between blocks, use atomics, another launch, or a flag with __threadfence() before it is set and after it "
           "is seen";
  }
  if (order.kernel().has_polls) {
    return fmt::format("put {} between the two, or __threadfence_block() on both sides of their flag or lock",
                       race.earlier.warp == race.later.warp ? "__syncwarp()" : "__syncthreads()");
  }
  return race.earlier.warp == race.later.warp ? "lanes of one warp also need a barrier, such as __syncwarp()"
                                              : "put a barrier between the two, such as __syncthreads()";
}

std::string hint_for(const HappensBefore& order, const Race& race) {
  const Scope distance = order.distance(race.earlier.agent, race.later.agent);
  switch (race.cause) {
    case Cause::kVolatile: return "volatile does not synchronize: " + missing_order(order, race, distance);
    case Cause::kNarrowScope:
      return fmt::format("each needs a scope of at least {}, so no _block atomic or cuda::thread_scope_block will do",
                         distance == Scope::kCluster ? ".cluster" : ".gpu");
    case Cause::kMixedSizes: return "volatile or atomic loads and stores that meet have to be of one size";
    case Cause::kNoProxyFence: return "the write needs fence.proxy.async before the asynchronous read";
    case Cause::kNonCoherent:
      return "a non-coherent load, as from __ldg() or const __restrict__, may miss what the kernel itself has written";
    case Cause::kUnfencedLock:
      return fmt::format("both hold one lock, but each needs {} after it takes the lock", fence_for(distance));
    case Cause::kUnfencedUnlock:
      return fmt::format("both hold one lock, but each needs {} before it releases the lock", fence_for(distance));
    case Cause::kUnordered: break;
  }
  if (const Semantics& work = order.semantics_at(race.earlier.site->number); work.queue != Queue::kNone) {
    return fmt::format("the earlier one is done only after {}, and other threads need a barrier after that",
                       missing_wait(work));
  }
  return missing_order(order, race, distance);
}

}  // namespace

std::string role_of(const Semantics& semantics, bool writes) {
  if (semantics.has(Effect::kCall)) return writes ? "free" : "read";
  if (semantics.is_mbarrier) return semantics.stores ? "mbarrier initialization" : "use of an mbarrier";
  const char* const kind = !writes ? "read" : semantics.has(Effect::kAtomic) ? "atomic update" : "write";
  return fmt::format("{}{}", semantics.queue != Queue::kNone ? "asynchronous " : "", kind);
}

Race race_of(const CurrentAccess& access, uint32_t thread, const Conflict& conflict) {
  const ShadowCell& earlier = conflict.earlier;
  const machine::LaunchConfig& config = access.block->config;
  return {
      conflict.cause,
      {access.site, conflict.later_agent, thread / kWarpSize, lane_bit(thread), access.direction != Direction::kRead},
      {&config.kernel.sites[earlier.site], earlier.agent, earlier.warp, earlier.lanes, conflict.earlier_writes},
      &config,
      access.area->owner,
      access.area->region.host + conflict.offset,
      access.area->region.base + conflict.offset};
}

void report_race(const HappensBefore& order, const Race& race, Reports& reports) {
  reports.add(Kind::kRace, *race.later.site, race.earlier.site, [&] {
    const auto role = [&](const Race::Access& access) {
      return role_of(order.semantics_at(access.site->number), access.writes);
    };
    const auto side = [&](const Race::Access& access, const std::string& prefix) {
      const Actor actor{access.site, order.info(access.agent).block, first_thread(access.warp, access.lanes)};
      return actor.side(race.config->threads, prefix + role(access));
    };
    const std::string place = race.owner != nullptr ? observe::describe(*race.owner, 0, race.at)
                                                    : machine::describe_address(race.config->memory, race.address);
    return Report{.message = fmt::format("{} after {}, at {}", role(race.later), role(race.earlier), place),
                  .sides = {side(race.later, ""), side(race.earlier, "earlier ")},
                  .hint = hint_for(order, race)};
  });
}

}  // namespace ptxrun::sanitize
