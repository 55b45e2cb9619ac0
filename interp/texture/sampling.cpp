#include "interp/texture/sampling.h"

#include <algorithm>
#include <cmath>

#include "interp/texture/cube.h"
#include "interp/texture/level_of_detail.h"
#include "interp/texture/texels.h"

namespace ptxrun::texture {
namespace {

using Index = std::array<int64_t, 3>;

/// The texels of one level.
class Level {
 public:
  Level(const Texture& texture, uint32_t level)
      : image_(texture.descriptor.image),
        texels_(texture.texels + image_.level_offset(level)),
        extent_(image_.extent(level)),
        row_bytes_(image_.row_bytes(level)) {}

  const Extent& extent() const { return extent_; }
  bool has(const Index& index, size_t axis) const { return index[axis] >= 0 && index[axis] < extent_[axis]; }
  bool has(const Index& index) const { return has(index, 0) && has(index, 1) && has(index, 2); }

  Texel at(const Index& index) const {
    const auto row = static_cast<uint64_t>(index[2] * extent_[1] + index[1]);
    return load_texel(image_, texels_ + row * row_bytes_ + index[0] * image_.texel_bytes());
  }

 private:
  const Image& image_;
  const std::byte* texels_;
  Extent extent_;
  uint64_t row_bytes_;
};

/// Where a coordinate falls: `fraction` of the way from one texel to the next.
struct Span {
  std::array<int64_t, 2> texels = {};
  int32_t fraction = 0;
};

int64_t wrapped(int64_t index, int64_t size, AddressMode mode) {
  const int64_t cycle = (index % (2 * size) + 2 * size) % (2 * size);
  switch (mode) {
    case AddressMode::kWrap: return cycle % size;
    case AddressMode::kMirror: return std::min(cycle, 2 * size - 1 - cycle);
    case AddressMode::kClamp: return std::clamp<int64_t>(index, 0, size - 1);
    default: return index;
  }
}

/// The fraction bits that a normalized coordinate keeps. Large images get more.
int precision_of(const Image& image, const Extent& extent, size_t axis) {
  const uint32_t widest = axis < 2 ? std::max(extent[0], extent[1]) : 0;
  const uint32_t depth = image.axes() == 3 ? extent[2] : 0;
  const bool is_plain = image.levels == 0 && image.layers == 0 && !image.is_cube;
  if (widest > (is_plain ? 65536 : 16384) || depth > 16384) return 23;
  return widest > 8192 || depth > 2300 ? 22 : 21;
}

/// Two shares of a weight. The second is rounded, and the first is what is left.
std::array<int32_t, 2> split(int32_t weight, int32_t fraction, bool ties_go_second) {
  const int32_t second = (weight * fraction + kWhole / 2 - (ties_go_second ? 0 : 1)) / kWhole;
  return {weight - second, second};
}

/// Only three texels meet at a corner of a cube, and they share the weight of the fourth.
void share_corner(Quad& quad, size_t missing) {
  const int32_t weight = quad[missing].weight;
  const int32_t third = (weight + 1) / 3;
  for (Tap& tap : quad) tap.is_touched = true;
  quad[missing] = {};
  quad[missing ^ 1].weight += third;
  quad[missing ^ 2].weight += third;
  quad[missing ^ 3].weight += weight - 2 * third;
}

/// Finds the texels of one lookup.
class TapFinder {
 public:
  enum class Purpose : uint8_t { kNearest, kBlend, kGather };

  TapFinder(const Texture& texture, const Lookup<float>& lookup, Purpose purpose)
      : texture_(texture),
        image_(texture.descriptor.image),
        sampler_(texture.descriptor.sampler),
        lookup_(lookup),
        purpose_(purpose),
        position_{lookup.coordinates[0], lookup.coordinates[1], lookup.coordinates[2]},
        plane_(std::min(lookup.layer, std::max(image_.layers, 1U) - 1)) {
    for (double& each : position_) each = std::isnan(each) || std::fabs(each) < 0x1p-126 ? 0 : each;
    if (!image_.is_cube) return;
    const Vector direction = onto_cube(lookup.coordinates);
    face_ = Face::toward(direction);
    plane_ *= kCubeFaces;
    position_ = face_.local(direction);
    // Rounding down first keeps the sign of a tiny component in the sum.
    for (double& each : position_)
      each = std::isnan(each) ? 0.5 : (std::floor(std::clamp(each, -1.0, 1.0) * 0x1p30) * 0x1p-30 + 1) / 2;
  }

  /// The near and the far slice's texels, which share `weight`.
  std::array<Quad, 2> slices(uint32_t level_number, int32_t weight) {
    const Level level(texture_, level_number);
    const Span x = span(level, 0);
    const Span y = lookup_.geometry != Geometry::kLine ? span(level, 1) : Span();
    const Span z = lookup_.geometry == Geometry::kVolume ? span(level, 2) : Span{{plane_ + face_.index}};
    const std::array<int32_t, 2> shares = split(weight, z.fraction, false);
    std::array<Quad, 2> quads;
    for (size_t i = 0; i < quads.size(); ++i) {
      if (shares[i] != 0) quads[i] = quad(level, x, y, z.texels[i], shares[i]);
    }
    return quads;
  }

  /// The tap of the last quad that fell off a cube's corner.
  std::optional<size_t> corner() const { return corner_; }

 private:
  bool is_seamless() const { return image_.is_cube && sampler_.seamless; }

  AddressMode mode_of(size_t axis) const {
    if (is_seamless()) return purpose_ == Purpose::kNearest ? AddressMode::kClamp : AddressMode::kBorder;
    const AddressMode mode = sampler_.address[axis];
    const bool may_repeat = sampler_.normalized_coordinates || image_.is_cube;
    return may_repeat || mode == AddressMode::kBorder ? mode : AddressMode::kClamp;
  }

  Span span(const Level& level, size_t axis) const {
    constexpr double kFarAway = 0x1p30;  // Even, and beyond any image.
    const AddressMode mode = mode_of(axis);
    const int64_t size = level.extent()[axis];
    double position = std::clamp(position_[axis], -kFarAway, kFarAway);
    if (sampler_.normalized_coordinates || image_.is_cube || image_.levels != 0) {
      const int precision = precision_of(image_, level.extent(), axis);
      position = std::ldexp(std::floor(std::ldexp(position, precision)), -precision) * static_cast<double>(size);
    }
    const auto half_steps = static_cast<int64_t>(std::floor(position * 2 * kWhole));
    int64_t steps = purpose_ == Purpose::kNearest ? (half_steps >> 1) & -kWhole : (half_steps + 1 - kWhole) >> 1;
    steps += int64_t{lookup_.offsets[axis]} * kWhole;
    if (mode == AddressMode::kClamp && purpose_ == Purpose::kBlend)
      steps = std::clamp<int64_t>(steps, 0, (size - 1) * kWhole);
    const int64_t first = steps >> kFractionBits;
    return {{wrapped(first, size, mode), wrapped(first + 1, size, mode)}, static_cast<int32_t>(steps & (kWhole - 1))};
  }

  Quad quad(const Level& level, const Span& x, const Span& y, int64_t plane, int32_t weight) {
    const std::array<int32_t, 2> columns = split(weight, x.fraction, true);
    Quad taps;
    corner_.reset();
    for (size_t i = 0; i < (purpose_ == Purpose::kNearest ? 1 : taps.size()); ++i) {
      const size_t column = i % 2;
      const size_t row = i / 2;
      taps[i].weight = split(columns[column], y.fraction, column == 1)[row];
      taps[i].is_touched = (column == 0 || x.fraction != 0) && (row == 0 || y.fraction != 0);
      const Index index = {x.texels[column], y.texels[row], plane};
      if (level.has(index)) {
        taps[i].stored = level.at(index);
      } else if (!is_seamless()) {
        taps[i].stored = stored_border(texture_.descriptor);
      } else if (level.has(index, 0) || level.has(index, 1)) {
        taps[i].stored = level.at(across_edge(index, level.extent()[0]));
      } else {
        corner_ = i;
      }
    }
    if (corner_) share_corner(taps, *corner_);
    return taps;
  }

  /// The texel of the next face that stands in for one just outside this face.
  Index across_edge(const Index& index, uint32_t size) const {
    // In half texels from the middle of the cube, the stray texel is further out sideways than the face is.
    const double last = size - 1;
    const auto centred = [&](int64_t each) { return 2 * static_cast<double>(each) - last; };
    const Vector direction = face_.direction({centred(index[0]), centred(index[1]), last});
    const Face next = Face::toward(direction);
    const Vector local = next.local(direction);
    const auto texel = [&](double each) { return static_cast<int64_t>((each + last) / 2); };
    return {texel(local[0]), texel(local[1]), plane_ + next.index};
  }

  const Texture& texture_;
  const Image& image_;
  const Sampler& sampler_;
  const Lookup<float>& lookup_;
  Purpose purpose_;
  Vector position_;
  int64_t plane_;  ///< The layer's first.
  Face face_;
  std::optional<size_t> corner_;
};

bool can_sample(const Image& image, Geometry geometry) {
  return geometry == geometry_of(image) && image.memory != Image::Memory::kLinear;
}

}  // namespace

Geometry geometry_of(const Image& image) {
  if (image.is_cube) return Geometry::kCube;
  if (image.axes() == 3) return Geometry::kVolume;
  const bool is_line = image.axes() == 1 && (image.layers != 0 || image.memory == Image::Memory::kLinear);
  return is_line ? Geometry::kLine : Geometry::kPlane;
}

Texel sample(const Texture& texture, const Lookup<float>& lookup, int32_t detail) {
  const Descriptor& descriptor = texture.descriptor;
  const Sampler& sampler = descriptor.sampler;
  if (!can_sample(descriptor.image, lookup.geometry)) return {};
  detail = chosen_detail(descriptor, detail);
  const auto level = static_cast<uint32_t>(detail / kWhole);
  const int32_t fraction = detail % kWhole;

  TapFinder finder(texture, lookup, sampler.linear ? TapFinder::Purpose::kBlend : TapFinder::Purpose::kNearest);
  Footprint footprint = {finder.slices(level, kWhole - fraction)};
  if (fraction != 0) footprint[1] = finder.slices(level + 1, fraction);
  const bool is_filtered = sampler.linear || (sampler.anisotropy > 1 && lookup.geometry != Geometry::kVolume) ||
                           (sampler.linear_between_levels && descriptor.image.levels != 0);
  return is_filtered ? blend(descriptor, footprint) : decode(descriptor, footprint[0][0][0].stored);
}

Texel gather(const Texture& texture, const Lookup<float>& lookup, uint32_t channel) {
  const Descriptor& descriptor = texture.descriptor;
  if (!can_sample(descriptor.image, lookup.geometry)) return {};
  TapFinder finder(texture, lookup, TapFinder::Purpose::kGather);
  const Quad found = finder.slices(0, kWhole)[0];
  Texel values = {};
  // Each value passes through the filter, alone unless it has to be made up at a cube's corner.
  for (size_t i = 0; i < values.size(); ++i) {
    Quad quad = found;
    for (Tap& tap : quad) tap = {tap.stored, 0, false};
    quad[i] = {found[i].stored, kWhole, true};
    if (i == finder.corner()) share_corner(quad, i);
    values[i] = blend(descriptor, {{{quad}}})[channel];
  }
  return {values[2], values[3], values[1], values[0]};
}

Texel fetch(const Texture& texture, const Lookup<int32_t>& lookup, std::optional<uint32_t> level_number) {
  const Image& image = texture.descriptor.image;
  // Linear memory ignores the level's number, the layer and the offset.
  const bool is_linear = image.memory == Image::Memory::kLinear;
  const uint32_t number = is_linear ? 0 : level_number.value_or(0);
  if (lookup.geometry != geometry_of(image) || number >= image.level_count()) return {};
  const Level level(texture, number);
  Index index = {};
  for (size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = int64_t{lookup.coordinates[axis]} + (is_linear ? 0 : lookup.offsets[axis]);
  if (lookup.geometry == Geometry::kLine) index[1] = 0;
  if (lookup.geometry != Geometry::kVolume) index[2] = is_linear ? 0 : lookup.layer;
  for (size_t axis = 0; axis < index.size() && level_number; ++axis)
    index[axis] = wrapped(index[axis], level.extent()[axis], AddressMode::kClamp);
  return level.has(index) ? decode(texture.descriptor, level.at(index)) : Texel();
}

}  // namespace ptxrun::texture
