#include "report/difference_map.h"

#include <bit>
#include <cmath>
#include <set>

#include "interp/isa/float_types.h"
#include "interp/launch/values.h"
#include "interp/numerics/float_value.h"

namespace ptxrun::report {
namespace {

constexpr uint64_t kWordBits = 64;
constexpr size_t kMostRuns = size_t{1} << 17;
/// A buffer of this many elements keeps all its values. A larger one keeps those of so many first differences, and of
/// the first difference in each of so many parts.
constexpr uint64_t kValuesKept = 4096;

/// A NaN is further from anything than numbers can be.
double distance_between(isa::Type type, Uint128 a, Uint128 b) {
  if (const auto format = isa::scalar_format_of(type)) {
    const double distance = std::abs(numerics::value_of(*format, static_cast<uint64_t>(a)) -
                                     numerics::value_of(*format, static_cast<uint64_t>(b)));
    return std::isnan(distance) ? HUGE_VAL : distance;
  }
  const Uint128 sign = isa::is_signed(type) ? Uint128{1} << (isa::bits_of(type) - 1) : 0;
  return static_cast<double>(std::max(a ^ sign, b ^ sign) - std::min(a ^ sign, b ^ sign));
}

/// `marks` has a bit for each element. Returns nothing if there would be too many runs. `grain` is 1, or whole words.
std::optional<std::vector<DifferenceMap::Run>> runs_in(std::span<const uint64_t> marks, uint64_t grain) {
  std::vector<DifferenceMap::Run> runs;
  const auto add = [&](uint64_t index, uint64_t count) {
    if (!runs.empty() && runs.back().end_grain == index && runs.back().count == count) {
      ++runs.back().end_grain;
    } else if (count != 0) {
      runs.push_back({index, index + 1, count});
    }
  };
  const uint64_t step = std::max<uint64_t>(grain / kWordBits, 1);
  for (uint64_t word = 0; word < marks.size(); word += step) {
    if (grain == 1) {
      for (uint64_t bits = marks[word]; bits != 0; bits &= bits - 1)
        add(word * kWordBits + static_cast<uint64_t>(std::countr_zero(bits)), 1);
    } else {
      uint64_t count = 0;
      for (const uint64_t bits : marks.subspan(word, std::min<uint64_t>(step, marks.size() - word)))
        count += static_cast<uint64_t>(std::popcount(bits));
      add(word / step, count);
    }
    if (runs.size() > kMostRuns) return std::nullopt;
  }
  return runs;
}

}  // namespace

DifferenceMap map_differences(const Buffer& buffer, const Bytes& interpreter, const Bytes& gpu) {
  DifferenceMap map{.name = buffer.name, .type = buffer.type, .elements = element_count(buffer.type, buffer.data)};
  if (buffer.shape && buffer.shape->extents.size() > 1) map.row_length = buffer.shape->extents.back();

  std::vector<uint64_t> marks((map.elements + kWordBits - 1) / kWordBits);
  std::set<uint64_t> kept;
  const uint64_t part_size = std::bit_ceil(map.elements / kValuesKept + 1);
  const uint64_t size = isa::bytes_of(buffer.type);
  double greatest_distance = -1;
  for (uint64_t start = 0; start < map.elements; start += kWordBits) {
    const uint64_t end = std::min(start + kWordBits, map.elements);
    if (std::memcmp(&interpreter[start * size], &gpu[start * size], (end - start) * size) == 0) continue;
    for (uint64_t index = start; index < end; ++index) {
      const Uint128 ours = element_of(buffer.type, interpreter, index);
      const Uint128 theirs = element_of(buffer.type, gpu, index);
      if (within_ulps(buffer.type, ours, theirs, buffer.tolerance)) continue;
      marks[start / kWordBits] |= uint64_t{1} << (index - start);
      if (map.count < kValuesKept || (index ^ map.last) >= part_size) kept.insert(index);
      if (map.count++ == 0) map.first = index;
      map.last = index;
      if (const double distance = distance_between(buffer.type, ours, theirs); distance > greatest_distance) {
        greatest_distance = distance;
        map.furthest = index;
      }
    }
  }

  if (map.count != 0) kept.insert({map.last, map.furthest});
  for (uint64_t index = 0; map.elements <= kValuesKept && index < map.elements; ++index) kept.insert(index);
  for (const uint64_t index : kept)
    map.values.push_back({element_of(buffer.type, interpreter, index), element_of(buffer.type, gpu, index), index});

  auto runs = runs_in(marks, map.grain);
  while (!runs) {
    map.grain = std::max(2 * map.grain, kWordBits);
    runs = runs_in(marks, map.grain);
  }
  map.runs = std::move(*runs);
  return map;
}

}  // namespace ptxrun::report
