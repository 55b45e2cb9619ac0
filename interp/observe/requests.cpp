#include "interp/observe/requests.h"

#include <algorithm>
#include <iterator>

namespace ptxrun::observe {
namespace {

using machine::kWarpSize;

constexpr uint32_t kSectorBytes = 32;
constexpr uint32_t kBanks = 32;
constexpr uint32_t kBankBytes = 4;

/// The numbers of the aligned units that are touched.
std::vector<uint64_t> units_of(std::span<const Touch> touches, uint32_t unit_bytes) {
  std::vector<uint64_t> units;
  units.reserve(touches.size());
  const int shift = std::countr_zero(unit_bytes);
  for (const Touch& touch : touches) {
    for (uint64_t unit = touch.address >> shift; unit << shift < touch.address + touch.size; ++unit)
      units.push_back(unit);
  }
  return units;
}

std::vector<uint64_t> distinct_units_of(std::span<const Touch> touches, uint32_t unit_bytes) {
  std::vector<uint64_t> units = units_of(touches, unit_bytes);
  if (!std::ranges::is_sorted(units)) std::ranges::sort(units);
  units.erase(std::unique(units.begin(), units.end()), units.end());
  return units;
}

/// Whether each lane wants the same bytes as the one whose number differs by this bit, if that one wants any.
bool pair_up(std::span<const Touch> touches, uint32_t bit) {
  std::array<std::optional<uint64_t>, kWarpSize> addresses;
  for (const Touch& touch : touches) addresses[touch.lane] = touch.address;
  return std::ranges::all_of(touches, [&](const Touch& touch) {
    return addresses[touch.lane ^ bit].value_or(touch.address) == touch.address;
  });
}

/// The most passes that one bank needs.
uint32_t deepest_bank(std::span<const Touch> touches, Sharing sharing) {
  std::array<uint32_t, kBanks> depths{};
  const std::vector<uint64_t> words = (sharing == Sharing::kNone ? units_of : distinct_units_of)(touches, kBankBytes);
  for (const uint64_t word : words) ++depths[word % kBanks];
  return std::ranges::max(depths);
}

}  // namespace

Cost sectors_of(std::span<const Touch> touches) {
  // Every touch is a whole number of these.
  uint32_t unit = kSectorBytes;
  for (const Touch& touch : touches) unit = std::min(unit, 1U << std::countr_zero(touch.size));
  const size_t bytes = distinct_units_of(touches, unit).size() * unit;
  return {static_cast<uint32_t>(distinct_units_of(touches, kSectorBytes).size()),
          static_cast<uint32_t>((bytes + kSectorBytes - 1) / kSectorBytes)};
}

uint32_t lanes_per_group(std::span<const Touch> touches, uint32_t bytes_per_lane, Sharing sharing) {
  const uint32_t lanes = kBanks * kBankBytes / std::max(bytes_per_lane, kBankBytes);
  const bool pairs_up = lanes < kWarpSize && sharing == Sharing::kPairs && (pair_up(touches, 1) || pair_up(touches, 2));
  return pairs_up ? 2 * lanes : lanes;
}

Cost wavefronts_of(std::span<const Touch> touches, uint32_t lanes_per_pass, Sharing sharing) {
  Cost cost;
  std::vector<Touch> pass;
  pass.reserve(touches.size());
  for (uint32_t number = 0; number < kWarpSize / lanes_per_pass; ++number) {
    pass.clear();
    std::ranges::copy_if(touches, std::back_inserter(pass),
                         [&](const Touch& touch) { return touch.lane / lanes_per_pass == number; });
    cost.actual += deepest_bank(pass, sharing);
    cost.ideal += pass.empty() ? 0 : 1;
  }
  return cost;
}

}  // namespace ptxrun::observe
