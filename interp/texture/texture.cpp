#include "interp/texture/texture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ptxrun::texture {
namespace {

using Kind = Element::Kind;

struct DriverFormat {
  Element element;
  uint32_t plain;
  uint32_t normalized;  ///< For one channel; those for two and four follow it.
};

constexpr std::array<DriverFormat, 8> kDriverFormats = {{
    {{Kind::kUnsigned, 8}, 0x01, 0xC0},
    {{Kind::kUnsigned, 16}, 0x02, 0xC3},
    {{Kind::kUnsigned, 32}, 0x03, 0},
    {{Kind::kSigned, 8}, 0x08, 0xC6},
    {{Kind::kSigned, 16}, 0x09, 0xC9},
    {{Kind::kSigned, 32}, 0x0A, 0},
    {{Kind::kFloat, 16}, 0x10, 0},
    {{Kind::kFloat, 32}, 0x20, 0},
}};

constexpr uint32_t kMaxPlanes = 2048;
constexpr uint64_t kMaxPitch = 2'097'120;

Extent greatest_size(const Image& image, bool is_surface) {
  if (image.memory == Image::Memory::kLinear) return {1U << 28, 0, 0};
  if (image.memory == Image::Memory::kPitched) return {131072, 65000, 0};
  if (image.axes() == 3) return image.size[2] > 16384 ? Extent{8192, 8192, 32768} : Extent{16384, 16384, 16384};
  const bool is_plain = image.layers == 0 && !image.is_cube && image.levels == 0;
  return is_plain && (image.axes() == 2 || !is_surface) ? Extent{131072, 65536, 0} : Extent{32768, 32768, 0};
}

std::optional<std::string> shape_problem(const Image& image) {
  const auto [width, height, depth] = image.size;
  if (width == 0 || (height == 0 && depth != 0)) return "a size cannot be 0";
  if (image.memory != Image::Memory::kArray && (image.layers != 0 || image.is_cube || image.levels != 0))
    return "only an array can have layers, faces or levels";
  if (image.memory == Image::Memory::kLinear && image.axes() != 1) return "linear memory has one axis";
  if (image.memory == Image::Memory::kPitched && image.axes() != 2) return "pitched memory has two axes";
  if (image.is_cube && (width != height || depth != 0)) return "the faces of a cube are squares";
  if (image.layers != 0 && depth != 0) return "an image with three axes cannot have layers";
  if (const uint32_t most = image.is_cube ? kMaxPlanes / kCubeFaces : kMaxPlanes; image.layers > most)
    return fmt::format("there can be at most {} layers", most);
  if (image.levels > image.most_levels())
    return fmt::format("an image of this size has at most {} levels", image.most_levels());
  return std::nullopt;
}

}  // namespace

uint32_t Image::most_levels() const { return static_cast<uint32_t>(std::bit_width(std::ranges::max(size))); }

Extent Image::extent(uint32_t level) const {
  const auto along = [&](size_t axis) { return std::max(size[axis] >> level, 1U); };
  return {along(0), along(1), along(2) * std::max(layers, 1U) * (is_cube ? kCubeFaces : 1)};
}

uint64_t Image::row_bytes(uint32_t level) const {
  return memory == Memory::kPitched ? pitch : uint64_t{extent(level)[0]} * texel_bytes();
}

uint64_t Image::level_offset(uint32_t level) const {
  uint64_t offset = 0;
  for (uint32_t each = 0; each < level; ++each) offset += row_bytes(each) * extent(each)[1] * extent(each)[2];
  return offset;
}

uint64_t Image::bytes() const {
  // The last row needs no padding.
  return level_offset(level_count()) - (row_bytes(0) - uint64_t{size[0]} * texel_bytes());
}

std::optional<std::string> Image::problem(bool is_surface) const {
  if (channels != 1 && channels != 2 && channels != 4) return "a texel has 1, 2 or 4 channels";
  if (is_normalized && !element.is_narrow_integer()) return "only 8-bit and 16-bit integers can be normalized";
  if (auto found = shape_problem(*this)) return found;
  if (is_surface && (memory != Memory::kArray || levels != 0)) return "a surface is an array with one level";
  const Extent greatest = greatest_size(*this, is_surface);
  if (!std::ranges::equal(size, greatest, std::less_equal()))
    return fmt::format("the size can be at most {}", fmt::join(std::span(greatest).first(axes()), "x"));
  if (memory == Memory::kPitched &&
      (pitch % kPitchAlignment != 0 || pitch < uint64_t{size[0]} * texel_bytes() || pitch > kMaxPitch)) {
    return fmt::format("the pitch must be a multiple of {} bytes, from {} to {}, not {}", kPitchAlignment,
                       align_up(uint64_t{size[0]} * texel_bytes(), kPitchAlignment), kMaxPitch, pitch);
  }
  return std::nullopt;
}

uint32_t driver_format(const Image& image, bool by_format) {
  const DriverFormat& format = *std::ranges::find(kDriverFormats, image.element, &DriverFormat::element);
  return by_format && image.is_normalized ? format.normalized + image.channels / 2 : format.plain;
}

std::optional<Image> image_of_driver_format(uint32_t format, uint32_t channels) {
  for (const DriverFormat& each : kDriverFormats) {
    if (format == each.plain || (each.normalized != 0 && format == each.normalized + channels / 2))
      return Image{.element = each.element, .channels = channels, .is_normalized = format != each.plain};
  }
  return std::nullopt;
}

}  // namespace ptxrun::texture
