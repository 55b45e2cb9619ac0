// From a direction to a place on a cube's face, and back.
#pragma once

#include <array>
#include <cmath>

#include "interp/numerics/approximate.h"

namespace ptxrun::texture {

using Vector = std::array<double, 3>;

/// +x, -x, +y, -y, +z or -z.
struct Face {
  uint32_t index = 0;

  /// The greatest component decides, and the later axis wins a tie. A NaN loses even to zero.
  static Face toward(const Vector& direction) {
    const auto magnitude = [&](size_t axis) { return std::isnan(direction[axis]) ? -1 : std::fabs(direction[axis]); };
    uint32_t major = 0;
    for (uint32_t axis = 1; axis < 3; ++axis) major = magnitude(axis) >= magnitude(major) ? axis : major;
    return {2 * major + (direction[major] < 0 ? 1 : 0)};
  }

  /// A direction's components along the face's rows, down its columns, and out of the cube.
  Vector local(const Vector& direction) const {
    Vector components{};
    for (size_t i = 0; i < 3; ++i) components[i] = kFrames[index][i].sign * direction[kFrames[index][i].axis];
    return components;
  }

  Vector direction(const Vector& local) const {
    Vector components{};
    for (size_t i = 0; i < 3; ++i) components[kFrames[index][i].axis] = kFrames[index][i].sign * local[i];
    return components;
  }

 private:
  struct SignedAxis {
    size_t axis;
    double sign;
  };
  static constexpr std::array<std::array<SignedAxis, 3>, 6> kFrames = {{
      {{{2, -1}, {1, -1}, {0, 1}}},
      {{{2, 1}, {1, -1}, {0, -1}}},
      {{{0, 1}, {2, 1}, {1, 1}}},
      {{{0, 1}, {2, -1}, {1, -1}}},
      {{{0, 1}, {1, -1}, {2, 1}}},
      {{{0, -1}, {1, -1}, {2, -1}}},
  }};
};

/// The texture unit cannot divide, so the compiler scales a direction by the approximate reciprocal of its greatest
/// component.
inline Vector onto_cube(const std::array<float, 3>& direction) {
  // std::fmax would pass on a signalling NaN.
  float greatest = 0;
  for (const float component : direction) greatest = std::fabs(component) > greatest ? std::fabs(component) : greatest;
  const auto scale = std::bit_cast<float>(numerics::sfu::reciprocal(std::bit_cast<uint32_t>(greatest)));
  Vector scaled{};
  for (size_t i = 0; i < 3; ++i) {
    const float product = direction[i] * scale;
    scaled[i] = std::fpclassify(product) == FP_SUBNORMAL ? 0 : product;
  }
  return scaled;
}

}  // namespace ptxrun::texture
