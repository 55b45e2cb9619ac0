#include "interp/sanitize/races/flags.h"

namespace ptxrun::sanitize {
namespace {

/// For one pair of sites, since a single word that is no flag makes the report.
constexpr size_t kMostSuspects = 32;

uintptr_t host_word_of(const std::byte* at) { return reinterpret_cast<uintptr_t>(at) / kWordBytes; }

}  // namespace

bool Flags::Memory::is_flag(const std::byte* at) const {
  const auto line = polled.find(host_word_of(at) / kLineWords);
  return line != polled.end() && (line->second >> host_word_of(at) % kLineWords & 1) != 0;
}

machine::Interest Flags::interest_in(const Site& site) {
  return {.accesses = order_.kernel().has_volatile && order_.semantics_at(site.number).is_poll};
}

void Flags::on_access(const Site& /*site*/, const Step& step, const WarpAccess& access) {
  const std::byte* last = nullptr;
  for (const uint32_t lane : SetBits(access.lanes)) {
    const std::byte* const at = access.at[lane];
    if (std::exchange(last, at) == at) continue;
    Memory& memory = memories_[step.block.cluster.owner_of(at)];
    for (uintptr_t word = host_word_of(at); word <= host_word_of(at + access.size - 1); ++word)
      memory.polled[word / kLineWords] |= 1U << word % kLineWords;
  }
}

void Flags::report_unless_polled(const Race& race) {
  if (!order_.kernel().has_polls) return report_race(order_, race, reports_);
  Memory& memory = memories_[race.owner];
  if (memory.is_flag(race.at)) return;
  std::vector<Suspect>& suspects = memory.suspects[{race.later.site->number, race.earlier.site->number}];
  const auto same = std::ranges::find(suspects, race.at, [](const Suspect& each) { return each.race.at; });
  if (same != suspects.end()) {
    ++same->count;
    return;
  }
  if (suspects.size() == kMostSuspects)
    std::erase_if(suspects, [&](const Suspect& each) { return memory.is_flag(each.race.at); });
  if (suspects.size() < kMostSuspects) suspects.push_back({race, 1});
}

void Flags::judge(const Block* owner) {
  const auto memory = memories_.extract(owner);
  if (!memory) return;
  for (const auto& [sites, suspects] : memory.mapped().suspects) {
    for (const auto& [race, count] : suspects) {
      if (memory.mapped().is_flag(race.at)) continue;
      for (uint64_t i = 0; i < count; ++i) report_race(order_, race, reports_);
    }
  }
}

void Flags::on_fault(Grid& grid, const Fault& /*fault*/) {
  for (machine::Cluster* cluster : grid.resident) {
    for (const Block& block : cluster->blocks) judge(&block);
  }
  judge(nullptr);
}

}  // namespace ptxrun::sanitize
