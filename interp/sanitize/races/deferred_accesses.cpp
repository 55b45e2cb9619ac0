#include "interp/sanitize/races/deferred_accesses.h"

#include "interp/sanitize/races/conflicts.h"

namespace ptxrun::sanitize {
namespace {

/// Whether a kernel has work that a barrier does not wait for, or that needs more than a barrier after a write.
struct AsynchronousWork {
  explicit AsynchronousWork(const machine::Kernel& kernel)
      : exists(kernel.has_instruction([](const ir::Instruction& each) {
          using enum Effect;
          return each.has(kAsync, kAsyncProxy, kWgmmaQueue, kTensorQueue, kUnknown) && !each.is_call();
        })) {}

  bool exists;
};

}  // namespace

DeferredAccesses::DeferredAccesses(const observe::Area& area) {
  if (area.owner == nullptr) {
    kept_.emplace<DeferredReads>(area.region.size);
  } else if (area.owner->cluster.blocks.size() == 1 && !area.owner->config.kernel.analysis<AsynchronousWork>().exists) {
    kept_.emplace<BarrierInterval>(area.region.size);
  }
}

bool DeferredAccesses::take(const HappensBefore& order, Time barrier_time, const ShadowCell& cell,
                            const WarpAccess& access, size_t begin) {
  if (auto* const reads = std::get_if<DeferredReads>(&kept_))
    return access.direction == Direction::kRead && reads->take(order, cell, access, begin);
  auto* const interval = std::get_if<BarrierInterval>(&kept_);
  if (interval == nullptr) return false;
  interval->follow(barrier_time);
  return interval->take(cell, access, begin, order.semantics_at(cell.site).used_bytes);
}

void DeferredAccesses::move_to(AreaHistory& history, Time barrier_time, bool writes) {
  if (auto* const interval = std::get_if<BarrierInterval>(&kept_)) {
    interval->follow(barrier_time);
    interval->give_up();
    for (const AccessLog::Entry& entry : interval->log.entries()) {
      if (entry.writes) history.note_write({entry.cell.agent, entry.cell.time});
    }
    interval->log.move_to(history.reads, history.writes);
  } else if (writes) {
    std::get<DeferredReads>(kept_).log.move_to(history.reads, history.writes);
    kept_.emplace<std::monostate>();
  }
}

}  // namespace ptxrun::sanitize
