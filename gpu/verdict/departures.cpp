#include "gpu/verdict/departures.h"

#include <algorithm>
#include <bit>

#include "gpu/comparison.h"
#include "interp/isa/compilers.h"
#include "interp/launch/values.h"

namespace ptxrun {
namespace {

/// Each one alone, and all. Of a few, every combination is tried, since a result may depend on several.
std::vector<uint64_t> sets_to_mend(const Outcome& modeled) {
  constexpr int kMostCombined = 4;
  uint64_t executed = 0;
  for (const DepartureNote& note : modeled.departures) executed |= isa::bit_of(note.departure);
  std::vector<uint64_t> sets;
  if (executed == 0) return sets;
  for (uint64_t set = (executed - 1) & executed; set != 0; set = (set - 1) & executed) {
    if (std::popcount(executed) <= kMostCombined || std::has_single_bit(set)) sets.push_back(set);
  }
  std::ranges::stable_sort(sets, {}, [](uint64_t set) { return std::popcount(set); });
  // Mending these may bring others into play.
  sets.push_back(isa::kEveryDeparture);
  return sets;
}

}  // namespace

DepartureTrials::DepartureTrials(const Launch& launch, const Outcome& actual, Run run)
    : launch_(launch), actual_(actual), run_(std::move(run)) {
  const std::vector<uint64_t> sets = sets_to_mend(run_(0));
  if (sets.empty() || actual.stage != Outcome::Stage::kRunning) return;
  size_t least = distance_of(0);
  for (const uint64_t set : sets) {
    if (least == 0) return;
    const size_t distance = distance_of(set);
    if (distance < least) mended_ = set;
    least = std::min(least, distance);
  }
  if (least == 0 || !actual.finished() || !run_(mended_).finished()) return;
  // The compiler may depart in one instruction, and fold another of the same kind as the manual says.
  excuse_matches_with(run_(0));
  for (const uint64_t set : sets) excuse_matches_with(run_(set));
}

size_t DepartureTrials::distance_of(uint64_t mended) const {
  const Outcome& trial = run_(mended);
  if (trial.finished() != actual_.finished()) return SIZE_MAX;
  const Comparison comparison = compare(launch_, trial, excused());
  size_t distance = comparison.printed ? 1 : 0;
  for (const BufferDifference& each : comparison.buffers) distance += each.count;
  return distance;
}

void DepartureTrials::excuse_matches_with(const Outcome& trial) {
  if (!trial.finished()) return;
  const Outcome& closest = run_(mended_);
  const auto to_change = [&]() -> Outcome& { return excused_ ? *excused_ : excused_.emplace(actual_); };
  const std::vector<const Buffer*> buffers = compared_in(launch_);
  for (size_t number = 0; number < buffers.size(); ++number) {
    const Buffer& buffer = *buffers[number];
    const Bytes* const given = result_for(buffer, launch_, actual_);
    const Bytes* const tried = result_for(buffer, launch_, trial);
    const Bytes* const expected = result_for(buffer, launch_, closest);
    if (given == nullptr || tried == nullptr || expected == nullptr || *tried == *expected) continue;
    const size_t size = isa::bytes_of(buffer.type);
    for (size_t i = 0; i < element_count(buffer.type, *given); ++i) {
      const Uint128 value = element_of(buffer.type, *given, i);
      const Uint128 wanted = element_of(buffer.type, *expected, i);
      if (value == wanted || value != element_of(buffer.type, *tried, i)) continue;
      Bytes& changed = number < launch_.buffers.size() ? to_change().buffers[number] : to_change().globals[buffer.name];
      store_bits(std::span(changed).subspan(i * size, size), wanted);
    }
  }
  if (trial.printed != closest.printed && !compare(launch_, trial, actual_).printed)
    to_change().printed = closest.printed;
}

std::vector<DepartureNote> DepartureTrials::confirmed_notes() const {
  const std::vector<DepartureNote>& all = run_(mended_).departures;
  if (all.empty() || !actual_.finished()) return {};
  const size_t least = distance_of(mended_);
  if (distance_of(isa::kEveryDeparture) <= least) return {};
  uint64_t executed = 0;
  for (const DepartureNote& note : all) executed |= isa::bit_of(note.departure);
  if (std::has_single_bit(executed)) return all;
  uint64_t shown = 0;
  for (const isa::KnownDeparture& known : isa::all_departures()) {
    const uint64_t bit = isa::bit_of(known.departure);
    if ((executed & bit) != 0 && distance_of(mended_ | bit) > least) shown |= bit;
  }
  std::vector<DepartureNote> notes = all;
  // Departures may also show only together.
  std::erase_if(notes,
                [&](const DepartureNote& note) { return shown != 0 && (shown & isa::bit_of(note.departure)) == 0; });
  return notes;
}

}  // namespace ptxrun
