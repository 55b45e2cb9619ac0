// What a texture or surface is: texels in memory, and a way to sample them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "support/bytes.h"

namespace ptxrun::texture {

/// The bits of red, green, blue and alpha.
using Texel = std::array<uint32_t, 4>;
using Extent = std::array<uint32_t, 3>;

constexpr uint32_t kCubeFaces = 6;

/// The type of one channel.
struct Element {
  enum class Kind : uint8_t { kUnsigned, kSigned, kFloat };

  Kind kind = Kind::kUnsigned;
  uint8_t bits = 8;

  bool operator==(const Element&) const = default;
  bool is_narrow_integer() const { return kind != Kind::kFloat && bits < 32; }
};

/// In memory, x runs fastest, then y, then z or the face, then the layer, then the level.
struct Image {
  enum class Memory : uint8_t { kArray, kLinear, kPitched };
  static constexpr uint32_t kAlignment = 512;
  static constexpr uint32_t kPitchAlignment = 32;

  Element element;
  uint32_t channels = 1;
  bool is_normalized = false;  ///< Its narrow integers stand for fractions: 0 to 1, or -1 to 1.
  Memory memory = Memory::kArray;
  Extent size = {};     ///< Zero along the axes that it lacks.
  uint32_t layers = 0;  ///< Zero unless it is layered. A cube is one layer.
  bool is_cube = false;
  uint32_t levels = 0;  ///< Zero unless it is mipmapped.
  uint64_t pitch = 0;   ///< Of pitched memory.

  uint32_t axes() const { return size[2] != 0 ? 3 : size[1] != 0 ? 2 : 1; }
  uint32_t texel_bytes() const { return channels * element.bits / 8; }
  uint32_t level_count() const { return levels != 0 ? levels : 1; }
  /// The levels of a whole mipmap of this size.
  uint32_t most_levels() const;

  /// The width, the height, and the number of planes: slices, layers or faces. None is zero.
  Extent extent(uint32_t level) const;
  uint64_t row_bytes(uint32_t level) const;
  uint64_t level_offset(uint32_t level) const;
  uint64_t bytes() const;

  /// Why the GPU's driver would refuse it.
  std::optional<std::string> problem(bool is_surface = false) const;
};

/// In the order of CUaddress_mode.
enum class AddressMode : uint8_t { kWrap, kClamp, kMirror, kBorder };

struct Sampler {
  std::array<AddressMode, 3> address = {AddressMode::kClamp, AddressMode::kClamp, AddressMode::kClamp};
  bool normalized_coordinates = false;
  bool linear = false;
  bool linear_between_levels = false;
  bool srgb = false;
  bool seamless = false;
  uint32_t anisotropy = 1;
  float bias = 0;
  float min_level = 0;
  float max_level = 0;
  Texel border = {};  ///< Integers for an image that is read as integers, and otherwise floats.
};

/// What the handle of a texture or surface object points to, in read-only device memory.
struct Descriptor {
  /// Unlikely numbers, so that other memory is not taken for a descriptor.
  enum class Kind : uint64_t { kTexture = 0x7478'6574'7478'7470, kSurface = 0x6672'7573'7478'7470 };

  Kind kind = Kind::kTexture;
  uint64_t address = 0;
  Image image;
  Sampler sampler;

  /// The value of a .texref or .surfref that is bound to the descriptor at `handle`.
  uint64_t reference_to(uint64_t handle) const { return handle | (kind == Kind::kTexture ? kTexrefBit : kSurfrefBit); }

  // What istypep tests. The handle of an object has none of them.
  static constexpr uint64_t kTexrefBit = uint64_t{1} << 61;
  static constexpr uint64_t kSamplerrefBit = uint64_t{1} << 62;
  static constexpr uint64_t kSurfrefBit = uint64_t{1} << 63;
};

/// The CUarray_format of an image's texels. Only `by_format` makes it say that they are normalized.
uint32_t driver_format(const Image& image, bool by_format);
/// An image with no size yet; nothing for the compressed and video formats.
std::optional<Image> image_of_driver_format(uint32_t format, uint32_t channels);

}  // namespace ptxrun::texture
