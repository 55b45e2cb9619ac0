// The quadratic interpolator behind every approximate function. docs/internals/approximate.md describes it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ptxrun::numerics {

/// An argument is a segment's number, followed by this many bits of offset into the segment.
constexpr uint32_t kOffsetBits = 17;
/// The interpolator's sum is a whole number of these.
constexpr double kSumUnit = 0x1p-40;
/// What one step of each coefficient weighs in the sum.
constexpr int32_t kConstantWeight = 1 << 14;
constexpr int32_t kQuadraticWeight = 2;

struct Segment {
  int32_t constant = 0;
  int32_t linear = 0;
  int32_t quadratic = 0;
};

template <size_t Segments>
struct InterpolatorTable {
  int32_t bias = 0;
  std::array<Segment, Segments> segments;
};

/// About offset^2 / 2^19: the squarer never forms the partial products that weigh less than 2^19.
constexpr int32_t truncated_square(uint32_t offset) {
  // The products among the top 8 bits all count, but for the square of the lowest.
  const uint32_t top = offset >> 9;
  uint32_t sum = top * top >> 1;
#pragma GCC unroll 7
  for (uint32_t bit = 10; bit < kOffsetBits; ++bit) sum += (offset & 511) >> (18 - bit) & -(offset >> bit & 1);
  return static_cast<int32_t>(sum);
}

/// Nothing here rounds, since the sum has at most 41 bits. It is a double because those vectorize better than int64_t.
template <size_t Segments>
constexpr double interpolate(const InterpolatorTable<Segments>& table, uint32_t argument) {
  const auto segment = static_cast<int32_t>(argument >> kOffsetBits);
  const uint32_t offset = argument & ((1 << kOffsetBits) - 1);
  return (static_cast<double>(table.segments[segment].constant) * kConstantWeight + table.bias +
          static_cast<double>(table.segments[segment].linear) * static_cast<int32_t>(offset) +
          static_cast<double>(table.segments[segment].quadratic) * (truncated_square(offset) * kQuadraticWeight)) *
         kSumUnit;
}

/// tanh splits each binade from 2^-8 to 2^3 into 2^n segments, and ignores the bits below their offsets.
constexpr int kTanhLeastExponent = -8;
constexpr std::array<uint32_t, 11> kTanhSegmentBits = {0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3};

}  // namespace ptxrun::numerics
