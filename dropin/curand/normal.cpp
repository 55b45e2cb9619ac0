#include "dropin/curand/normal.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "interp/numerics/approximate.h"

namespace ptxrun::curand {
namespace {

struct Polar {
  float radius;
  float angle;
};

float stepped(float value, int steps) { return std::bit_cast<float>(std::bit_cast<int32_t>(value) + steps); }

/// The radius and angle from which the host computed this pair. Each is nearly always within a step of the inverse.
std::optional<Polar> polar_of(float sine, float cosine) {
  const double y = sine;
  const double x = cosine;
  const double angle = std::atan2(y, x);
  const Polar nearest = {static_cast<float>(std::sqrt((x * x) + (y * y))),
                         static_cast<float>(angle < 0 ? angle + (2 * std::numbers::pi) : angle)};
  for (const int angle_steps : {0, -1, 1}) {
    for (const int radius_steps : {0, -1, 1}) {
      const Polar tried = {stepped(nearest.radius, radius_steps), stepped(nearest.angle, angle_steps)};
      if (std::sin(tried.angle) * tried.radius == sine && std::cos(tried.angle) * tried.radius == cosine) return tried;
    }
  }
  return std::nullopt;
}

/// How many of the first few pairs a radius and an angle explain.
int explained_pairs(std::span<const float> normals) {
  constexpr size_t kFew = 32;
  int count = 0;
  for (size_t i = 0; i + 1 < std::min(normals.size(), 2 * kFew); i += 2)
    count += polar_of(normals[i], normals[i + 1]).has_value() ? 1 : 0;
  return count;
}

}  // namespace

void approximate_pairs(std::span<float> normals) {
  // Philox starts with the second half of a pair if it has given an odd count of numbers.
  const size_t first = !normals.empty() && explained_pairs(normals.subspan(1)) > explained_pairs(normals) ? 1 : 0;
  for (size_t i = first; i + 1 < normals.size(); i += 2) {
    const std::optional<Polar> polar = polar_of(normals[i], normals[i + 1]);
    if (!polar) continue;
    const auto angle = std::bit_cast<uint32_t>(polar->angle);
    normals[i] = std::bit_cast<float>(numerics::approximate::sine(angle)) * polar->radius;
    normals[i + 1] = std::bit_cast<float>(numerics::approximate::cosine(angle)) * polar->radius;
  }
}

double normal_from_bits(uint32_t bits) {
  const bool is_upper = bits > 0x80000000;
  const double tail = ((is_upper ? ~bits : bits) + 0.5) * 0x1p-32;
  // Newton's method on the logarithm of the tail, which is concave, so that it converges from any start.
  double x = std::sqrt(-std::log(std::min(1.0, 2 * tail)));
  for (double step = 1; std::fabs(step) > 1e-9;) {
    const double twice = std::erfc(x);
    step = std::log(twice / (2 * tail)) * twice / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x));
    x += step;
  }
  return (is_upper ? x : -x) * std::numbers::sqrt2;
}

float exponential(float x) {
  // Beyond this, or for a NaN, the result is at or near the ends of the range.
  constexpr float kLimit = 87;
  if (!(std::fabs(x) < kLimit)) return std::exp(x);
  constexpr float kHigh = std::numbers::log2e_v<float>;
  constexpr auto kLow = static_cast<float>(std::numbers::log2e - kHigh);
  const float whole = std::floor(x * kHigh);
  const float fraction = std::fma(x, kLow, std::fma(x, kHigh, -whole));
  const uint32_t power = numerics::sfu::exp2(std::bit_cast<uint32_t>(fraction));
  return std::ldexp(std::bit_cast<float>(power), static_cast<int>(whole));
}

}  // namespace ptxrun::curand
