#include "dropin/curand/normal.h"

#include <cmath>
#include <numbers>

#include "interp/numerics/approximate.h"

namespace ptxrun::curand {
namespace {

struct Polar {
  float radius;
  float angle;
};

float stepped(float value, int steps) { return std::bit_cast<float>(std::bit_cast<int32_t>(value) + steps); }

/// The radius and angle from which the host computed this pair. Each is within a step of what the inverse gives.
Polar polar_of(float sine, float cosine) {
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
  return nearest;
}

}  // namespace

void approximate_pairs(std::span<float> normals) {
  for (size_t i = 0; i + 1 < normals.size(); i += 2) {
    const Polar polar = polar_of(normals[i], normals[i + 1]);
    const auto angle = std::bit_cast<uint32_t>(polar.angle);
    normals[i] = std::bit_cast<float>(numerics::approximate::sine(angle)) * polar.radius;
    normals[i + 1] = std::bit_cast<float>(numerics::approximate::cosine(angle)) * polar.radius;
  }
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
