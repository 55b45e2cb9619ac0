#include "interp/numerics/video.h"

#include <algorithm>

#include "interp/numerics/compare.h"

namespace ptxrun::numerics {
namespace {

using Operation = VideoMode::Operation;
using Second = VideoMode::Second;

int64_t part(uint64_t bits, const VideoMode::Parts& parts, uint32_t lane = 0) {
  return static_cast<int64_t>(parts.format.value(bits >> (parts.format.width * parts.index[lane])));
}

uint32_t merge(uint32_t into, int64_t value, IntegerFormat format, uint32_t index) {
  const uint32_t shift = format.width * index;
  const auto mask = static_cast<uint32_t>(format.mask() << shift);
  return (into & ~mask) | (static_cast<uint32_t>(value) << shift & mask);
}

int64_t operate(int64_t a, int64_t b, const VideoMode& mode) {
  const int64_t count = mode.clamp_shift ? std::min<int64_t>(b, 32) : b & 31;
  switch (mode.operation) {
    case Operation::kAdd: return a + b;
    case Operation::kSubtract: return a - b;
    case Operation::kAbsoluteDifference: return a < b ? b - a : a - b;
    case Operation::kMinimum: return std::min(a, b);
    case Operation::kMaximum: return std::max(a, b);
    case Operation::kAverage: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case Operation::kShiftLeft: return a << count;
    case Operation::kShiftRight: return a >> count;
    case Operation::kCompare: break;
  }
  return compare(a, b, {mode.relations}) ? 1 : 0;
}

int64_t saturate_scalar(int64_t result, const VideoMode& mode) {
  const VideoMode::Departures& departs = mode.departures;
  const IntegerFormat format = mode.d.format;
  if (mode.shifts()) {
    const IntegerFormat range = departs.shifted_part ? IntegerFormat{32, format.is_signed} : format;
    return static_cast<int64_t>(range.clamp(result));
  }
  const bool is_part = format.width < 32;
  if (departs.negative_part && is_part && result < 0) return static_cast<int64_t>(format.greatest());
  if (departs.unsigned_word && !is_part && !format.is_signed) return std::max<int64_t>(result, 0);
  return static_cast<int64_t>(format.clamp(result));
}

/// The second operation, .min or .max.
int64_t extreme_with(int64_t result, uint32_t c, const VideoMode& mode) {
  const auto third = static_cast<int64_t>(mode.d.format.value(c));
  bool is_less = result < third;
  if (mode.departures.second_operation) {
    if (mode.operation == Operation::kAdd || mode.operation == Operation::kSubtract || (mode.shifts() && mode.saturate))
      result = static_cast<int32_t>(result);
    is_less = mode.d.format.is_signed ? result < third : static_cast<uint64_t>(result) < static_cast<uint64_t>(third);
  }
  return is_less == (mode.second == Second::kMinimum) ? result : third;
}

}  // namespace

uint32_t video_scalar(uint32_t a, uint32_t b, uint32_t c, VideoMode mode) {
  constexpr uint32_t kResultBits = 34;
  int64_t result = operate(part(a, mode.a), part(b, mode.b), mode);
  if (mode.saturate || !mode.departures.second_operation)
    result = sign_extend(static_cast<uint64_t>(result), kResultBits);
  if (mode.saturate) result = saturate_scalar(result, mode);
  switch (mode.second) {
    case Second::kAdd: return static_cast<uint32_t>(result) + c;
    case Second::kMinimum:
    case Second::kMaximum: return static_cast<uint32_t>(extreme_with(result, c, mode));
    case Second::kMerge:
      if (mode.departures.upper_half && mode.d.format.width == 16) result >>= 16 * mode.d.index[0];
      return merge(c, result, mode.d.format, mode.d.index[0]);
    case Second::kNone: break;
  }
  return static_cast<uint32_t>(result);
}

uint32_t video_multiply_add(uint32_t a, uint32_t b, uint32_t c, VideoMode mode) {
  const IntegerFormat final_format{
      32, mode.a.format.is_signed || mode.b.format.is_signed || mode.negate_product || mode.negate_c};
  const bool signed_words = mode.departures.signed_words;
  const auto word = [&](Int128 value) { return signed_words ? static_cast<int32_t>(value) : value; };
  const Int128 product = word(part(a, mode.a)) * word(part(b, mode.b));
  const Int128 third = word(final_format.value(c));
  Int128 sum = (mode.negate_product ? -product : product) + (mode.negate_c ? -third : third) + (mode.plus_one ? 1 : 0);
  // Signed words can make an unsigned sum negative, and its shift then brings in zeros above 64 bits.
  if (!final_format.is_signed && mode.scale != 0) sum = static_cast<uint64_t>(sum);
  sum >>= mode.scale;
  return static_cast<uint32_t>(mode.saturate ? final_format.clamp(sum) : static_cast<uint64_t>(sum));
}

uint32_t video_simd(uint32_t a, uint32_t b, uint32_t c, VideoMode mode) {
  const uint64_t both = uint64_t{b} << 32 | a;
  for (uint32_t lane = 0; lane < 32 / mode.d.format.width; ++lane) {
    if ((mode.lane_mask >> lane & 1) == 0) continue;
    int64_t result = operate(part(both, mode.a, lane), part(both, mode.b, lane), mode);
    if (mode.saturate) result = static_cast<int64_t>(mode.d.format.clamp(result));
    c = mode.second == Second::kAdd ? c + static_cast<uint32_t>(result) : merge(c, result, mode.d.format, lane);
  }
  return c;
}

}  // namespace ptxrun::numerics
