#include "interp/sanitize/footprints/recorder.h"

#include <cstring>
#include <utility>

#include "interp/sanitize/actor.h"
#include "interp/sanitize/footprints/site_uses.h"

namespace ptxrun::sanitize {
namespace {

/// A plain load of what the launch also updates atomically is a guess, as for atomicCAS, that is allowed to be stale.
void strengthen_guesses(std::vector<Footprint>& footprints) {
  for (const Footprint& update : footprints) {
    if (update.use.type != Use::Type::kUpdate || !update.use.writes) continue;
    for (Footprint& load : footprints) {
      if (load.allocation == update.allocation && load.use == Use() && update.bytes.includes(load.bytes))
        load.use = {.type = Use::Type::kUpdate, .scope = update.use.scope};
    }
  }
}

/// Whether all the lanes store to one place, and store what it holds.
bool repeats_a_store(const WarpAccess& access) {
  if (access.direction != Direction::kWrite || access.stored == nullptr || access.lanes == 0) return false;
  const std::byte* const place = access.at[std::countr_zero(access.lanes)];
  for (const uint32_t lane : SetBits(access.lanes)) {
    if (access.at[lane] != place) return false;
  }
  uint32_t changes = 0;
  for (const uint32_t lane : SetBits(access.lanes))
    changes += std::memcmp(place, access.stored + size_t{lane} * access.size, access.size) != 0 ? 1 : 0;
  return changes == 0;
}

}  // namespace

void FootprintRecorder::on_launch(Grid& grid) {
  sites_ = &grid.config.kernel.analysis<SiteUses>();
  targets_.resize(sites_->slots);
}

machine::Interest FootprintRecorder::interest_in(const Site& site) {
  const SiteUse& use = sites_->all[site.number];
  return {.before = use.fence != Reach::kNone, .accesses = use.may_access_global && use.used_bytes != 0};
}

void FootprintRecorder::before(const Site& site, const Step& step) {
  const Reach fence = sites_->all[site.number].fence;
  if (step.threads.empty()) return;
  has_acquired_ = true;
  if (fence <= fence_) return;
  fence_ = fence;
  ++generation_;
}

inline const FootprintRecorder::Target& FootprintRecorder::target_of(const Site& site, Block& block,
                                                                     Direction direction, const std::byte* at,
                                                                     bool repeats) {
  Target& target = targets_[sites_->all[site.number].slot];
  if (target.offset_of(at) >= target.size || target.generation != generation_ || target.direction != direction ||
      target.repeats != repeats) [[unlikely]]
    target = find_target(site, block, direction, at, repeats);
  return target;
}

FootprintRecorder::Target FootprintRecorder::find_target(const Site& site, Block& block, Direction direction,
                                                         const std::byte* at, bool repeats) {
  // An unrolled loop would otherwise have a bitmap for each of its instructions.
  constexpr size_t kMostNamedSites = 8;
  if (Block* const owner = block.cluster.owner_of(at))
    return {owner->shared.data(), owner->shared.size(), nullptr, direction, generation_, repeats};
  const auto* const allocation = block.config.memory.holding(at);
  if (allocation == nullptr) return {};
  const machine::Region& region = allocation->region;
  Target target{region.host, region.size, nullptr, direction, generation_, repeats};
  if (region.base == block.config.parameters) return target;

  const SiteUse& known = sites_->all[site.number];
  has_acquired_ |= known.acquires;
  Use use = known.use;
  use.writes = direction != Direction::kRead;
  if (repeats && use.type == Use::Type::kPlain) use.type = Use::Type::kRepeat;
  if (site.instruction->has(Effect::kAsync) && direction != Direction::kAtomic) use = {.writes = use.writes};
  if (direction == Direction::kAtomic && site.instruction->has(Effect::kAsync))
    use = {.type = Use::Type::kUpdate, .writes = true, .scope = Reach::kSystem};
  if (use.writes && use.scope != Reach::kNone) use.release = std::max(use.release, fence_);

  std::deque<Draft>& drafts = drafts_[{region.base, use}];
  auto draft = std::ranges::find(drafts, &site, &Draft::site);
  if (draft == drafts.end()) {
    if (drafts.size() <= kMostNamedSites) drafts.push_back({drafts.size() < kMostNamedSites ? &site : nullptr});
    draft = std::prev(drafts.end());
  }
  target.bytes = &draft->bytes;
  return target;
}

void FootprintRecorder::on_access(const Site& site, const Step& step, const WarpAccess& access) {
  using enum machine::AccessShape::Pattern;
  constexpr ptrdiff_t kNearBytes = 1 << 16;
  const machine::AccessShape& shape = access.shape;
  if (shape.pattern == kStacks) return;
  const auto all_bytes = static_cast<uint32_t>(low_bits(access.size));
  const uint32_t used = sites_->all[site.number].used_bytes & all_bytes;
  const bool repeats = repeats_a_store(access);
  if (shape.is_in_one_area()) {
    const Target& target = target_of(site, step.block, access.direction, shape.begin, repeats);
    if (target.bytes == nullptr) return;
    const uint64_t begin = target.offset_of(shape.begin);
    if (used == all_bytes) {
      if (shape.pattern != kScattered) return target.bytes->add(begin, target.offset_of(shape.end));
      if (shape.end - shape.begin > kNearBytes)
        return target.bytes->add_scattered(begin, std::span<const uint32_t, kWarpSize>(shape.offsets, kWarpSize),
                                           access.size);
      // Neighbouring lanes often repeat an address or make a run, as the rows of a tile do.
      for (uint32_t lane = 0; lane < kWarpSize;) {
        const uint32_t first = shape.offsets[lane];
        uint32_t last = first;
        for (++lane; lane < kWarpSize && shape.offsets[lane] - last <= access.size; ++lane) last = shape.offsets[lane];
        target.bytes->add_scattered(begin + first, last - first + access.size);
      }
      return;
    }
  }
  for (const uint32_t lane : SetBits(access.lanes)) {
    const Target& target = target_of(site, step.block, access.direction, access.at[lane], repeats);
    if (target.bytes == nullptr) continue;
    const uint64_t begin = target.offset_of(access.at[lane]);
    if (used == all_bytes) {
      target.bytes->add(begin, begin + access.size);
    } else {
      for (const uint32_t byte : SetBits(used)) target.bytes->add_scattered(begin + byte, 1);
    }
  }
}

void FootprintRecorder::on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) {
  const auto record = [&](Direction direction, const std::byte* at) {
    // The end in shared memory must not take the place of the other in the cache of targets.
    if (at == nullptr || step.block.cluster.owner_of(at) != nullptr) return;
    const Target& target = target_of(site, step.block, direction, at);
    if (target.bytes != nullptr) target.bytes->add(target.offset_of(at), target.offset_of(at) + copy.size);
  };
  record(Direction::kRead, copy.from);
  record(copy.reduces ? Direction::kAtomic : Direction::kWrite, copy.to);
}

void FootprintRecorder::on_free(const Step& /*step*/, uint32_t /*thread*/, uint64_t address) {
  drafts_.erase(drafts_.lower_bound({address, Use()}), drafts_.lower_bound({address + 1, Use()}));
  freed_.push_back(address);
  ++generation_;
}

void FootprintRecorder::end_stretch() {
  Stretch stretch{{}, std::exchange(freed_, {}), has_acquired_};
  for (auto& [key, drafts] : drafts_) {
    for (Draft& draft : drafts) {
      Footprint& footprint =
          stretch.footprints.emplace_back(Footprint{key.first, key.second, std::move(draft.bytes).finish()});
      if (draft.site == nullptr) continue;
      std::shared_ptr<const Report::Side>& side = sites_->all[draft.site->number].side;
      if (side == nullptr) side = std::make_shared<Report::Side>(Actor{draft.site, {}, 0}.side({}, ""));
      footprint.instruction = side;
    }
  }
  strengthen_guesses(stretch.footprints);
  drafts_.clear();
  ++generation_;
  on_stretch_(std::move(stretch));
}

}  // namespace ptxrun::sanitize
