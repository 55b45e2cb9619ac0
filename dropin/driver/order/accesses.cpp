#include "dropin/driver/order/accesses.h"

#include "dropin/driver/checks/launch_sites.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/order/host_accesses.h"
#include "dropin/driver/order/page_guards.h"
#include "dropin/driver/settings.h"

namespace ptxrun::dropin {

using sanitize::Footprint;
using sanitize::Reach;
using sanitize::Use;

namespace {

void note_whole(CUdeviceptr address, Use::Type type) {
  Accesses accesses;
  accesses.note(address, device_memory().region_near(address).size, {.type = type, .writes = true});
  accesses.finish();
}

}  // namespace

void Accesses::add(CUdeviceptr address, size_t size, const Use& use) {
  if (!machine::is_device_address(address)) lift_guards(address, size);
  // A range may cross mappings that adjoin, and only a part of the program's own memory may have been registered.
  for (const CUdeviceptr end = address + size; address < end;) {
    const machine::Region region = device_memory().region_near(address);
    if (!region.contains(address, 1)) {
      const auto* const next = device_memory().after(address);
      address = next != nullptr ? next->region.base : end;
      continue;
    }
    const CUdeviceptr stop = std::min<uint64_t>(end, region.base + region.size);
    drafts_[{region.base, use}].add(address - region.base, stop - region.base);
    address = stop;
  }
}

void Accesses::finish() {
  if (drafts_.empty()) return;
  std::vector<Footprint> footprints;
  footprints.reserve(drafts_.size());
  for (auto& [key, bytes] : drafts_) footprints.push_back({key.first, key.second, std::move(bytes).finish()});
  drafts_.clear();
  if (polls_host(footprints)) timeline_->clock.join(host_clock());
  timeline_->clock.join(acquired_by(*timeline_, footprints));
  commit(*timeline_, {std::string(name_), std::string(place_)}, std::move(footprints));
}

Use use_by_transfer(size_t size, bool writes) {
  constexpr size_t kMostMessageBytes = 64;
  if (size > kMostMessageBytes) return {.writes = writes};
  return {Use::Type::kMessage, writes, !writes, Reach::kSystem, writes ? Reach::kSystem : Reach::kNone};
}

LaunchAccesses::LaunchAccesses(std::string_view kernel, std::vector<machine::Observer*>& observers) : kernel_(kernel) {
  if (timeline_ == nullptr || observers.empty()) return;
  observers.push_back(&recorder_.emplace([this](auto stretch) { commit_stretch(std::move(stretch)); }));
}

void LaunchAccesses::commit_stretch(sanitize::FootprintRecorder::Stretch stretch) {
  // A bad free faults, or with --keep-going does nothing, and then it is harmless to forget.
  std::ranges::for_each(stretch.freed, drop_history);
  if (polls_host(stretch.footprints)) timeline_->clock.join(host_clock());
  observed_.join(acquired_by(*timeline_, stretch.footprints));
  if (stretch.has_acquired) timeline_->clock.join(observed_);
  commit(*timeline_, {.name = std::string(kernel_), .is_kernel = true, .launch = site_of_launch()},
         std::move(stretch.footprints));
}

void note_allocation(CUdeviceptr address) { note_whole(address, Use::Type::kAllocate); }

void note_free(CUdeviceptr address) {
  if (Timeline::current() != nullptr) return note_whole(address, Use::Type::kFree);
  if (is_sanitizing()) check_free_by_host(address);
}

void note_exposure(CUdeviceptr variable) {
  if (machine::is_device_address(variable) || history_of(variable) == nullptr) return;
  review_guards_of(variable);
  update_guards();
}

void forget_accesses(CUdeviceptr allocation) {
  if (!is_sanitizing()) return;
  drop_history(allocation);
  if (!machine::is_device_address(allocation)) remove_guards(allocation);
}

}  // namespace ptxrun::dropin
