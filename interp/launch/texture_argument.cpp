#include "interp/launch/texture_argument.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "interp/launch/values.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

using isa::Type;
using texture::Descriptor;
using texture::Element;
using texture::Image;

Element element_for(Type type) {
  const bool is_integer = (isa::is_integer(type) || isa::is_bits(type)) && isa::bits_of(type) <= 32;
  if (!is_integer && type != Type::kF16 && type != Type::kF32)
    throw BadInput(fmt::format("texels are f16, f32, or integers of 8 to 32 bits, not {}", isa::name_of(type)));
  return {!is_integer            ? Element::Kind::kFloat
          : isa::is_signed(type) ? Element::Kind::kSigned
                                 : Element::Kind::kUnsigned,
          static_cast<uint8_t>(isa::bits_of(type))};
}

uint32_t positive(std::string_view key, int64_t number) {
  if (number < 1 || number > INT32_MAX) throw BadInput(fmt::format("'{}' cannot be {}", key, number));
  return static_cast<uint32_t>(number);
}

uint32_t read_count(const Settings& settings, std::string_view key, uint32_t absent) {
  const std::optional<int64_t> number = settings.number(key);
  return number ? positive(key, *number) : absent;
}

float read_real(const Settings& settings, std::string_view key, float absent) {
  const std::optional<std::string_view> text = settings.text(key);
  const float value = text ? std::bit_cast<float>(static_cast<uint32_t>(parse_value(Type::kF32, *text))) : absent;
  if (std::isnan(value)) throw BadInput(fmt::format("'{}' must be a number", key));
  return value;
}

/// `A/B/C`. The last one given also serves for those left out.
template <class T, size_t Count, class Parse>
void read_list(const Settings& settings, std::string_view key, std::array<T, Count>& values, const Parse& parse) {
  const std::vector<std::string_view> parts = split(settings.text(key).value_or(""), '/');
  if (parts.size() > Count) throw BadInput(fmt::format("'{}' takes at most {} values", key, Count));
  for (size_t i = 0; i < Count && !parts.empty(); ++i) values[i] = parse(trim(parts[std::min(i, parts.size() - 1)]));
}

texture::AddressMode address_mode_named(std::string_view name) {
  const auto* const found = std::ranges::find(kAddressModeNames, name);
  if (found == kAddressModeNames.end())
    throw BadInput("'address' is wrap, clamp, mirror or border, or one for each axis: wrap/clamp");
  return static_cast<texture::AddressMode>(found - kAddressModeNames.begin());
}

uint64_t read_offset(const Buffer& buffer, const Settings& settings) {
  const auto offset = static_cast<uint64_t>(settings.number("offset").value_or(0));
  if (offset != 0 && settings.text("memory").value_or("array") == "array")
    throw BadInput("'offset' needs memory=linear or memory=pitched");
  if (offset > buffer.data.size()) throw BadInput("the offset lies outside the buffer");
  if (offset % Image::kAlignment != 0) throw BadInput(fmt::format("'offset' is a multiple of {}", Image::kAlignment));
  return offset;
}

Image read_image(const Buffer& buffer, const Settings& settings, bool is_normalized, bool is_surface) {
  const Type type = settings.has("type") ? parse_type(*settings.text("type")) : buffer.type;
  const auto data = std::span(buffer.data).subspan(read_offset(buffer, settings));
  Image image{.element = element_for(type), .channels = read_count(settings, "channels", 1)};
  image.is_normalized = is_normalized;
  image.memory = static_cast<Image::Memory>(settings.choice("memory", {"array", "linear", "pitched"}).value_or(0));
  image.layers = read_count(settings, "layers", 0);
  image.levels = read_count(settings, "levels", 0);
  image.is_cube = settings.has("cube");

  const std::vector<int64_t> size = settings.numbers("size");
  if (size.size() > image.size.size()) throw BadInput("'size' takes at most 3 numbers");
  for (size_t axis = 0; axis < size.size(); ++axis) image.size[axis] = positive("size", size[axis]);
  if (size.empty()) {
    if (image.is_cube || image.levels != 0 || image.memory == Image::Memory::kPitched) throw BadInput("add size=");
    const size_t texels = element_count(type, data) / image.channels / std::max(image.layers, 1U);
    image.size[0] = static_cast<uint32_t>(std::clamp<size_t>(texels, 1, UINT32_MAX));
  }
  if (image.memory == Image::Memory::kPitched) {
    image.pitch = read_count(settings, "pitch", image.size[0] * image.texel_bytes());
  } else if (settings.has("pitch")) {
    throw BadInput("'pitch' needs memory=pitched");
  }
  if (const auto problem = image.problem(is_surface)) throw BadInput(*problem);
  if (image.memory == Image::Memory::kArray ? data.size() != image.bytes() : data.size() < image.bytes()) {
    throw BadInput(fmt::format("an image like this has {} values, but buffer '{}' has {}",
                               image.bytes() / isa::bytes_of(type), buffer.name, element_count(type, data)));
  }
  return image;
}

texture::Sampler read_sampler(const Image& image, const Settings& settings) {
  texture::Sampler sampler;
  read_list(settings, "address", sampler.address, address_mode_named);
  const std::optional<uint32_t> coordinates = settings.choice("coordinates", {"texels", "normalized"});
  if (image.levels != 0 && coordinates == 0U) throw BadInput("a mipmap's coordinates are always normalized");
  sampler.normalized_coordinates = coordinates == 1U || image.levels != 0;
  sampler.linear = settings.choice("filter", {"point", "linear"}) == 1U;
  sampler.linear_between_levels = settings.choice("level_filter", {"point", "linear"}) == 1U;
  sampler.seamless = settings.choice("cube", {"faces", "seamless"}) == 1U;
  if (sampler.seamless && settings.has("bind")) throw BadInput("the driver cannot bind a seamless cube to a .texref");
  sampler.anisotropy = read_count(settings, "anisotropy", 1);
  sampler.bias = read_real(settings, "bias", 0);
  sampler.min_level = read_real(settings, "min_level", 0);
  sampler.max_level = read_real(settings, "max_level", static_cast<float>(image.level_count() - 1));
  const Type border = image.is_normalized || image.element.kind == Element::Kind::kFloat ? Type::kF32
                      : image.element.kind == Element::Kind::kSigned                     ? Type::kS32
                                                                                         : Type::kU32;
  read_list(settings, "border", sampler.border,
            [&](std::string_view text) { return static_cast<uint32_t>(parse_value(border, text)); });
  return sampler;
}

}  // namespace

Type type_of(Element element) {
  if (element.kind == Element::Kind::kFloat) return element.bits == 16 ? Type::kF16 : Type::kF32;
  return isa::type_with(element.kind == Element::Kind::kSigned ? isa::TypeKind::kSigned : isa::TypeKind::kUnsigned,
                        element.bits);
}

TextureArgument texture_of(const Launch& launch, size_t buffer, const Settings& settings) {
  settings.allow({"size",      "channels",    "layers",     "cube",   "levels", "memory",       "pitch",
                  "values",    "coordinates", "address",    "border", "filter", "level_filter", "bias",
                  "min_level", "max_level",   "anisotropy", "bind",   "type",   "offset"});
  const uint32_t values = settings.choice("values", {"plain", "normalized", "srgb"}).value_or(0);
  Descriptor descriptor;
  descriptor.image = read_image(launch.buffers[buffer], settings, values != 0, false);
  descriptor.address = read_offset(launch.buffers[buffer], settings);
  descriptor.sampler = read_sampler(descriptor.image, settings);
  descriptor.sampler.srgb = values == 2;
  if (descriptor.sampler.srgb && descriptor.image.element != Element{Element::Kind::kUnsigned, 8})
    throw BadInput("only u8 can be sRGB");
  return {buffer, descriptor};
}

TextureArgument surface_of(const Launch& launch, size_t buffer, const Settings& settings) {
  settings.allow({"size", "channels", "layers", "cube", "values", "bind", "type"});
  settings.choice("cube", {"faces"});
  Descriptor descriptor;
  descriptor.kind = Descriptor::Kind::kSurface;
  descriptor.image =
      read_image(launch.buffers[buffer], settings, settings.choice("values", {"plain", "normalized"}) == 1U, true);
  return {buffer, descriptor};
}

}  // namespace ptxrun
