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
  const IntegerFormat format = mode.d.format;
  // A shift is clamped to a word even if only a part is written.
  if (mode.operation == Operation::kShiftLeft || mode.operation == Operation::kShiftRight) {
    return static_cast<int32_t>(
        IntegerFormat{32, format.is_signed}.clamp(sign_extend(static_cast<uint64_t>(result), 34)));
  }
  // A part is clamped as if unsigned, so negative results go to the top of its range.
  if (mode.second == Second::kMerge)
    return static_cast<int64_t>(std::min(static_cast<uint64_t>(result), static_cast<uint64_t>(format.greatest())));
  // An unsigned word is clamped only from below.
  return format.is_signed ? static_cast<int64_t>(format.clamp(result)) : std::max<int64_t>(result, 0);
}

}  // namespace

uint32_t video_scalar(uint32_t a, uint32_t b, uint32_t c, VideoMode mode) {
  int64_t result = operate(part(a, mode.a), part(b, mode.b), mode);
  if (mode.saturate) result = saturate_scalar(result, mode);
  if (mode.operation == Operation::kAdd || mode.operation == Operation::kSubtract)
    result = static_cast<int32_t>(result);
  const auto third = static_cast<int64_t>(mode.d.format.value(c));
  const bool is_less =
      mode.d.format.is_signed ? result < third : static_cast<uint64_t>(result) < static_cast<uint64_t>(third);
  switch (mode.second) {
    case Second::kAdd: return static_cast<uint32_t>(result) + c;
    case Second::kMinimum: return static_cast<uint32_t>(is_less ? result : third);
    case Second::kMaximum: return static_cast<uint32_t>(is_less ? third : result);
    // .h1 takes the result's own upper half.
    case Second::kMerge:
      return merge(c, mode.d.format.width == 16 ? result >> (16 * mode.d.index[0]) : result, mode.d.format,
                   mode.d.index[0]);
    case Second::kNone: break;
  }
  return static_cast<uint32_t>(result);
}

uint32_t video_multiply_add(uint32_t a, uint32_t b, uint32_t c, VideoMode mode) {
  const IntegerFormat final_format{
      32, mode.a.format.is_signed || mode.b.format.is_signed || mode.negate_product || mode.negate_c};
  // Whatever their types, whole words are taken as signed.
  const int64_t product = int64_t{static_cast<int32_t>(part(a, mode.a))} * static_cast<int32_t>(part(b, mode.b));
  const int64_t third = static_cast<int32_t>(c);
  const int64_t sum =
      (mode.negate_product ? -product : product) + (mode.negate_c ? -third : third) + (mode.plus_one ? 1 : 0);
  const int64_t scaled =
      final_format.is_signed ? sum >> mode.scale : static_cast<int64_t>(static_cast<uint64_t>(sum) >> mode.scale);
  return static_cast<uint32_t>(mode.saturate ? final_format.clamp(scaled) : static_cast<uint64_t>(scaled));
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
