#include "interp/texture/level_of_detail.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "interp/texture/cube.h"
#include "interp/texture/texels.h"

namespace ptxrun::texture {
namespace {

// The unit works out lengths in floats of ten significant bits. Doubles hold those exactly.
constexpr int kPrecision = 10;
constexpr int32_t kMaxBias = 15 * kWhole;
constexpr float kMaxLevel = 64;

double last_place(double value, int precision = kPrecision) {
  return value != 0 ? std::ldexp(1.0, std::ilogb(value) + 1 - precision) : 1;
}
double cut_to(double value, double place) { return std::trunc(value / place) * place; }
double cut(double value) { return cut_to(value, last_place(value)); }

/// Adds with one guard bit.
double add(double a, double b, int precision = kPrecision) {
  const double place = last_place(std::max(std::fabs(a), std::fabs(b)), precision) / 2;
  return cut(cut_to(a, place) + cut_to(b, place));
}

/// Subtracts two f32 coordinates.
double difference(double to, double from) {
  return std::isinf(to) ? to : add(to, -from, std::numeric_limits<float>::digits);
}

/// Multiplies by a constant from 1 to 2, and rounds at the last place of `magnitude`.
double times(double magnitude, double constant) {
  const double place = last_place(magnitude);
  return cut(std::floor(magnitude / place * constant + 0.5) * place);
}

/// The multiplier reads ten bits of the size, keeps three bits below the last place of each partial product, and
/// rounds their sum up.
double in_texels(double gradient, uint32_t size) {
  if (std::isnan(gradient) || std::fabs(gradient) < 0x1p-126) return 0;
  const double magnitude = cut(std::min(std::fabs(gradient), 0x1p128));
  const double place = last_place(magnitude);
  const int top = std::ilogb(size);
  double sum = 0;
  for (int shift = 0; shift < kPrecision && shift <= top; ++shift) {
    if ((size >> (top - shift) & 1) != 0) sum += cut_to(std::ldexp(magnitude, -shift), place / 8);
  }
  return std::copysign(std::ldexp(cut(std::ceil(sum / place) * place), top), gradient);
}

Vector in_texels(const Vector& gradient, const Extent& size) {
  return {in_texels(gradient[0], size[0]), in_texels(gradient[1], size[1]), in_texels(gradient[2], size[2])};
}

Vector sorted_magnitudes(Vector vector) {
  for (double& component : vector) component = std::fabs(component);
  std::ranges::sort(vector, std::greater());
  return vector;
}

/// The greatest component, 11/32 of the next, and a quarter of the least.
double length(const Vector& vector) {
  const auto [a, b, c] = sorted_magnitudes(vector);
  return add(a, add(times(b, 11.0 / 8) / 4, c / 4));
}

/// The length of `across + sign * down`, times 11/16 for the square root of a half.
double diagonal(const Vector& across, const Vector& down, double sign) {
  const auto [a, b, c] = sorted_magnitudes(
      {add(across[0], sign * down[0]), add(across[1], sign * down[1]), add(across[2], sign * down[2])});
  return add(times(a, 11.0 / 8) / 2, add(times(b, 121.0 / 64) / 8, times(c, 11.0 / 8) / 8));
}

/// From a table of the logarithm at the middle of each 256th of an octave, but exact for powers of two.
int32_t logarithm(double length) {
  if (length == 0) return kBaseDetail;
  const int octave = std::ilogb(length);
  const double step = std::floor(std::ldexp(length, kFractionBits - octave));
  const auto fraction = static_cast<int32_t>(kWhole * std::log2((step + 0.5) / kWhole) + 15.0 / 32);
  return octave * kWhole + (step == kWhole ? 0 : std::min(fraction, kWhole - 1));
}

int32_t detail_of_steps(const Vector& across, const Vector& down) {
  return logarithm(std::max({length(across), length(down), diagonal(across, down, 1), diagonal(across, down, -1)}));
}

Floats neighbour(const Floats& coordinates, const Floats& gradient) {
  return {coordinates[0] + gradient[0], coordinates[1] + gradient[1], coordinates[2] + gradient[2]};
}

bool is_finite(const Vector& vector) {
  return std::ranges::all_of(vector, [](double component) { return std::isfinite(component); });
}

/// The greatest component counts as exactly 1, whatever the reciprocal made of it.
Vector on_face(Face face, const Vector& direction) {
  const Vector local = face.local(direction);
  return face.direction({local[0], local[1], 1});
}

/// A step onto another face is measured around the edge, and then the diagonals do not count.
std::optional<int32_t> detail_on_cube(uint32_t size, const Floats& coordinates, const Gradients& gradients) {
  const Vector from = onto_cube(coordinates);
  const Face face = Face::toward(from);
  const Vector start = face.local(on_face(face, from));
  std::array<Vector, 2> steps{};
  bool leaves_face = false;
  for (size_t i = 0; i < steps.size(); ++i) {
    const Vector to = onto_cube(neighbour(coordinates, gradients[i]));
    const Face other = Face::toward(to);
    if (!is_finite(from) || !is_finite(to) || other.index == (face.index ^ 1)) return std::nullopt;
    const Vector end = face.local(on_face(other, to));
    Vector& step = steps[i];
    for (size_t axis = 0; axis < 3; ++axis) step[axis] = in_texels(difference(end[axis], start[axis]) / 2, size);
    if (other.index != face.index) {
      double& crossing = step[face.local(other.direction({0, 0, 1}))[0] != 0 ? 0 : 1];
      crossing = add(std::fabs(crossing), std::fabs(step[2]));
      leaves_face = true;
    }
    step[2] = 0;
  }
  return leaves_face ? logarithm(std::max(length(steps[0]), length(steps[1]))) : detail_of_steps(steps[0], steps[1]);
}

}  // namespace

int32_t detail_of_level(float level) {
  return std::isnan(level) ? 0 : static_cast<int32_t>(std::clamp(level, -kMaxLevel, kMaxLevel) * kWhole);
}

int32_t detail_of_gradients(const Image& image, const Gradients& gradients) {
  const auto step = [&](const Floats& gradient) {
    return in_texels({gradient[0], gradient[1], gradient[2]}, image.extent(0));
  };
  return detail_of_steps(step(gradients[0]), step(gradients[1]));
}

std::optional<int32_t> detail_of_neighbours(const Image& image, const Floats& coordinates, const Gradients& gradients) {
  if (image.is_cube) return detail_on_cube(image.size[0], coordinates, gradients);
  std::array<Vector, 2> steps{};
  for (size_t i = 0; i < steps.size(); ++i) {
    const Floats to = neighbour(coordinates, gradients[i]);
    for (size_t axis = 0; axis < 3; ++axis) {
      if (std::isnan(to[axis]) || std::fabs(coordinates[axis]) > 0x1p32F) return std::nullopt;
      steps[i][axis] = difference(to[axis], coordinates[axis]);
    }
  }
  return detail_of_steps(in_texels(steps[0], image.extent(0)), in_texels(steps[1], image.extent(0)));
}

int32_t chosen_detail(const Descriptor& texture, int32_t detail) {
  const Sampler& sampler = texture.sampler;
  // The driver takes a NaN for the greatest value.
  const auto limited = [](float level) { return detail_of_level(std::isnan(level) ? kMaxLevel : level); };
  detail += std::clamp(limited(sampler.bias), -kMaxBias, kMaxBias);
  detail = std::max(std::min(detail, limited(sampler.max_level)), limited(sampler.min_level));
  detail = std::clamp(detail, 0, static_cast<int32_t>(texture.image.level_count() - 1) * kWhole);
  return sampler.linear_between_levels ? detail : (detail + kWhole / 2) / kWhole * kWhole;
}

}  // namespace ptxrun::texture
