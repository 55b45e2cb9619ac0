#include "dropin/driver/order/host_accesses.h"

#include <execinfo.h>

#include <set>
#include <utility>

#include "dropin/driver/memory.h"
#include "dropin/driver/order/page_guards.h"
#include "dropin/driver/order/race_reports.h"
#include "interp/machine/address_names.h"

namespace ptxrun::dropin {
namespace {

using sanitize::Use;

struct GuardedAllocations {
  std::set<CUdeviceptr> guarded;
  std::set<uint64_t> to_review;
  std::map<CUdeviceptr, int> pending_uses;
  int pauses = 0;
};

void for_each_unawaited(CUdeviceptr allocation, const auto& visit) {
  AllocationHistory* const history = history_of(allocation);
  if (history == nullptr) return;
  history->for_each_unordered(host_clock(), [&](AccessRecord& record) {
    if (excludes_host(record.footprint.use) && !record.is_reported_to_host) visit(record);
  });
}

/// A poll passes on all that the host has done, and a guard would slow each of the host's own.
bool is_polled(CUdeviceptr allocation) {
  AllocationHistory* const history = history_of(allocation);
  return history != nullptr && std::ranges::any_of(history->chains, [](const auto& chain) {
           return std::ranges::any_of(chain.second, [](const AccessRecord& each) {
             return each.footprint.use.observes && each.footprint.use.type != Use::Type::kMessage;
           });
         });
}

std::vector<void*> frames_of_thread() {
  constexpr int kMostFrames = 32;
  std::vector<void*> frames(kMostFrames);
  frames.resize(static_cast<size_t>(backtrace(frames.data(), kMostFrames)));
  return frames;
}

/// Returns whether it needs any.
bool update_guards_of(CUdeviceptr address) {
  const Allocation* const allocation = allocation_at(address);
  // Memory that was registered as read-only may have a protection of the program's own.
  if (allocation == nullptr || allocation->address != address || !device_memory().region_near(address).writable)
    return false;
  std::vector<PageGuard> guards;
  for_each_unawaited(address, [&](const AccessRecord& record) {
    for (const sanitize::ByteSet::Run& run : record.footprint.bytes.runs())
      add_guard(guards, {address + run.begin(), address + run.end(), record.footprint.use.writes});
  });
  if (the<GuardedAllocations>().pending_uses.contains(address) && !is_polled(address))
    add_guard(guards, {address, address + allocation->size, true});
  const bool needs_any = !guards.empty();
  set_guards({address, allocation->size, allocation->kind != Allocation::Kind::kRegistered}, std::move(guards));
  return needs_any;
}

}  // namespace

bool excludes_host(const Use& use) { return use.type == Use::Type::kMessage || use.scope != sanitize::Reach::kSystem; }

void review_guards_of(CUdeviceptr allocation) { the<GuardedAllocations>().to_review.insert(allocation); }

void count_pending_use(CUdeviceptr allocation, int change) {
  std::map<CUdeviceptr, int>& uses = the<GuardedAllocations>().pending_uses;
  uses[allocation] += change;
  if (uses[allocation] == 0) uses.erase(allocation);
  review_guards_of(allocation);
}

void review_all_guards() {
  GuardedAllocations& all = the<GuardedAllocations>();
  all.to_review.insert(all.guarded.begin(), all.guarded.end());
}

void update_guards() {
  GuardedAllocations& all = the<GuardedAllocations>();
  if (all.pauses > 0 || (all.guarded.empty() && all.to_review.empty())) return;
  all.to_review.merge(take_lifted_guards());
  for (const CUdeviceptr allocation : std::exchange(all.to_review, {})) {
    all.guarded.erase(allocation);
    if (update_guards_of(allocation)) all.guarded.insert(allocation);
  }
}

void pause_guard_updates() { ++the<GuardedAllocations>().pauses; }

void resume_guard_updates() {
  --the<GuardedAllocations>().pauses;
  update_guards();
}

std::function<void()> check_host_access(CUdeviceptr allocation, uint64_t offset, uint64_t size, bool writes) {
  const auto bytes = sanitize::ByteSet::of_range(offset, offset + size);
  std::optional<AccessRecord> earlier;
  for_each_unawaited(allocation, [&](const AccessRecord& record) {
    if (earlier || !(writes || record.footprint.use.writes)) return;
    if (const auto shared = bytes.first_shared_with(record.footprint.bytes)) earlier = record, offset = *shared;
  });
  if (!earlier && the<GuardedAllocations>().pending_uses.contains(allocation)) {
    const Use use{.type = Use::Type::kHost, .writes = writes, .scope = sanitize::Reach::kSystem};
    WorkItem access{.call = CallSite::of_python(), .stamp = advance_host(), .frames = frames_of_thread()};
    keep_record({std::make_shared<WorkItem>(std::move(access)), {allocation, use, bytes}});
  }
  if (!earlier) return {};
  // The accesses that follow are the same bug.
  for_each_unawaited(allocation, [](AccessRecord& record) { record.is_reported_to_host = true; });
  update_guards_of(allocation);
  return [=, frames = frames_of_thread(), python = CallSite::of_python(),
          where = machine::describe_address(device_memory(), allocation + offset)] {
    report_host_race(site_in_program(frames, python), {.writes = writes}, *earlier, where);
  };
}

void check_free_by_host(CUdeviceptr allocation) {
  AllocationHistory* const history = history_of(allocation);
  const AccessRecord* earlier = nullptr;
  if (history == nullptr) return;
  history->for_each_unordered(host_clock(), [&](const AccessRecord& record) {
    if (earlier == nullptr && record.footprint.use.type != Use::Type::kAllocate) earlier = &record;
  });
  if (earlier == nullptr) return;
  report_host_race(
      CallSite::current(), {.type = Use::Type::kFree, .writes = true}, *earlier,
      machine::describe_address(device_memory(), allocation + earlier->footprint.bytes.runs().front().begin()));
}

}  // namespace ptxrun::dropin
