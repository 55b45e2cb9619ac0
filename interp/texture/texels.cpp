#include "interp/texture/texels.h"

#include <algorithm>
#include <cmath>

#include "interp/numerics/convert.h"
#include "interp/numerics/soft_float.h"

namespace ptxrun::texture {
namespace {

using Kind = Element::Kind;
using numerics::Format;
using numerics::kF16;
using numerics::kF32;
using numerics::Rounding;

constexpr uint32_t kWidening = kF32.fraction_bits - kF16.fraction_bits;

numerics::IntegerFormat format_of(Element element) { return {element.bits, element.kind == Kind::kSigned}; }
int64_t integer_of(Element element, uint32_t stored) { return static_cast<int64_t>(format_of(element).value(stored)); }
int64_t greatest_of(Element element) { return static_cast<int64_t>(format_of(element).greatest()); }

uint32_t fraction_of(int64_t value, int64_t greatest) {
  return std::bit_cast<uint32_t>(static_cast<float>(std::max(value, -greatest)) / static_cast<float>(greatest));
}

/// Unlike cvt, it leaves a NaN's payload as it is.
uint32_t widen(uint64_t half) {
  if (!kF16.is_nan(half)) return static_cast<uint32_t>(numerics::convert(kF32, kF16, half, {}));
  return static_cast<uint32_t>(kF16.sign(half) << 16 | kF32.infinity() | kF16.magnitude(half) << kWidening);
}

uint32_t narrow(uint32_t single) {
  if (!kF32.is_nan(single)) return static_cast<uint32_t>(numerics::convert(kF16, kF32, single, Rounding::kTowardZero));
  const uint64_t payload = single >> kWidening & low_bits(kF16.fraction_bits);
  return static_cast<uint32_t>(kF32.sign(single) >> 16 | kF16.infinity() | std::max<uint64_t>(payload, 1));
}

/// significand * 2^(exponent - a constant of the format). Exponents are biased, since their low bits matter.
struct Scaled {
  int64_t significand = 0;
  int exponent = 0;

  /// Rounds down.
  int64_t at(int greater_exponent) const { return significand >> std::min(greater_exponent - exponent, 63); }
};

/// How the float filter reads a channel.
struct FloatFilter {
  Format result;
  int fraction_bits = 0;  ///< Of the magnitudes that it multiplies.
};

constexpr int kGuardBits = 4;
constexpr int kSrgbFractionBits = 7;

double linear_of_srgb(double encoded) {
  return encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4);
}

/// Eight bits of significand, with an f16's exponent that each run of eight codes shares.
Scaled srgb_value(uint32_t code) {
  static const std::array<Scaled, 256> kValues = [] {
    std::array<Scaled, 256> values;
    for (uint32_t i = 0; i < values.size(); ++i) {
      const int exponent = std::max(std::ilogb(linear_of_srgb((i | 7) / 255.0)), -7);
      values[i] = {std::lround(std::ldexp(linear_of_srgb(i / 255.0), kSrgbFractionBits - exponent)),
                   exponent + kF16.bias()};
    }
    return values;
  }();
  return kValues[code];
}

bool is_srgb(const Descriptor& texture, size_t channel) {
  const Image& image = texture.image;
  const bool is_alpha = channel > 0 && channel + 1 == image.channels;
  return texture.sampler.srgb && image.is_normalized && image.element == Element{Kind::kUnsigned, 8} && !is_alpha;
}

uint32_t pack(const FloatFilter& filter, Scaled sum) {
  const int exponent = sum.exponent - filter.result.bias() - filter.fraction_bits - kFractionBits;
  const uint64_t bits = numerics::round_and_pack(
      filter.result, {sum.significand < 0, exponent, static_cast<Uint128>(std::abs(sum.significand))},
      Rounding::kNearestAway);
  return filter.result == kF16 ? widen(bits) : static_cast<uint32_t>(kF32.flush(bits));
}

/// Each texel is cut to the precision of the greatest. The sum's exponent is then lowered to a multiple of four.
template <class Read>
Scaled sum_of_quad(const Quad& quad, const Read& read) {
  int exponent = 0;
  for (const Tap& tap : quad) exponent = std::max(exponent, tap.weight != 0 ? read(tap).exponent : 0);
  int64_t sum = 0;
  for (const Tap& tap : quad) {
    if (tap.weight == 0) continue;
    const Scaled value = read(tap);
    const int64_t magnitude = Scaled{std::abs(value.significand), value.exponent}.at(exponent);
    sum += tap.weight * (value.significand < 0 ? -magnitude : magnitude);
  }
  return {sum * (int64_t{1} << (exponent % 4)), exponent - exponent % 4};
}

template <class Read>
Scaled sum_of(const Footprint& footprint, const Read& read) {
  Scaled total;
  for (const auto& slices : footprint) {
    const Scaled near = sum_of_quad(slices[0], read);
    const Scaled far = sum_of_quad(slices[1], read);
    const int exponent = std::max({total.exponent, near.exponent, far.exponent});
    total = {total.at(exponent) + near.at(exponent) + far.at(exponent), exponent};
  }
  return total;
}

template <class Visit>
void for_each_tap(const Footprint& footprint, const Visit& visit) {
  for (const auto& slices : footprint) {
    for (const Quad& quad : slices) std::ranges::for_each(quad, visit);
  }
}

uint32_t blend_floats(Format format, const Footprint& footprint, size_t channel) {
  const auto bits_of = [&](const Tap& tap) {
    return format == kF32 ? kF32.flush(tap.stored[channel]) : tap.stored[channel];
  };
  std::optional<uint64_t> special;
  bool all_negative_zero = true;
  for_each_tap(footprint, [&](const Tap& tap) {
    if (!tap.is_touched) return;
    const uint64_t bits = bits_of(tap);
    all_negative_zero &= bits == format.sign_bit();
    if (format.magnitude(bits) > format.greatest())
      special = format.is_nan(bits) || special.value_or(bits) != bits ? format.canonical_nan() : bits;
  });
  if (all_negative_zero) special = format.sign_bit();
  if (special) return format == kF16 ? widen(*special) : static_cast<uint32_t>(*special);

  const auto read = [&](const Tap& tap) {
    const uint64_t bits = bits_of(tap);
    const auto exponent = static_cast<int>(format.magnitude(bits) >> format.fraction_bits);
    const auto magnitude = static_cast<int64_t>(
        ((bits & low_bits(format.fraction_bits)) | (exponent != 0 ? format.least_normal() : 0)) << kGuardBits);
    return Scaled{format.is_negative(bits) ? -magnitude : magnitude, std::max(exponent, 1)};
  };
  return pack({format, format.fraction_bits + kGuardBits}, sum_of(footprint, read));
}

uint32_t blend_integers(const Image& image, const Footprint& footprint, size_t channel) {
  const Element element = image.element;
  int64_t sum = 0;
  for_each_tap(footprint, [&](const Tap& tap) { sum += tap.weight * integer_of(element, tap.stored[channel]); });
  const auto rounded = [](int64_t value) { return (value + kWhole / 2) >> kFractionBits; };
  if (element.bits == 32) return static_cast<uint32_t>(sum >> kFractionBits);
  if (!image.is_normalized) return static_cast<uint32_t>(rounded(sum));

  // The result is a fraction of 16 bits, whatever the texels' width.
  const int64_t greatest = greatest_of({element.kind, 16});
  if (element.bits == 16) return fraction_of(rounded(sum), greatest);
  if (element.kind == Kind::kUnsigned) return fraction_of(rounded(sum * 257), greatest);
  return fraction_of(sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), greatest);  // Nearly sum * 32767 / (127 * 256).
}

/// The magnitude is first cut to four more bits than the element has, and ties go toward zero.
uint32_t encode_fraction(Element element, uint32_t bits) {
  const int64_t greatest = greatest_of(element);
  const float least = element.kind == Kind::kSigned ? -1 : 0;
  const float value = kF32.is_nan(bits) ? 0 : std::clamp(std::bit_cast<float>(bits), least, 1.0F);
  const int64_t unit = (greatest + 1) * 16;
  const auto cut = static_cast<int64_t>(std::fabs(value) * static_cast<float>(unit));
  const int64_t magnitude = (cut * greatest + unit / 2 - 1) / unit;
  return static_cast<uint32_t>(value < 0 ? -magnitude : magnitude);
}

uint32_t encode_channel(const Image& image, uint32_t bits) {
  const Element element = image.element;
  if (element.bits == 32) return bits;
  if (element.kind == Kind::kFloat) return narrow(bits);
  if (image.is_normalized) return encode_fraction(element, bits);
  return static_cast<uint32_t>(format_of(element).clamp(integer_of({element.kind, 32}, bits)));
}

/// As the driver does it: in f32, and with an exponent that is not quite 1 / 2.4.
uint32_t encode_srgb(uint32_t bits) {
  const float value = kF32.is_nan(bits) ? 0 : std::clamp(std::bit_cast<float>(bits), 0.0F, 1.0F);
  const auto power = static_cast<float>(std::pow(double{value}, double{0.41666F}));
  return static_cast<uint32_t>(std::lrint((value < 0.0031308F ? 12.92F * value : 1.055F * power - 0.055F) * 255));
}

}  // namespace

Texel load_texel(const Image& image, const std::byte* from) {
  const size_t size = image.element.bits / 8;
  Texel stored = {};
  for (size_t i = 0; i < image.channels; ++i) stored[i] = static_cast<uint32_t>(load_bits({from + i * size, size}));
  return stored;
}

void store_texel(const Image& image, std::byte* to, const Texel& stored) {
  const size_t size = image.element.bits / 8;
  for (size_t i = 0; i < image.channels; ++i) store_bits({to + i * size, size}, stored[i]);
}

Texel decode(const Descriptor& texture, const Texel& stored) {
  const Element element = texture.image.element;
  Texel value = {};
  for (size_t i = 0; i < texture.image.channels; ++i) {
    if (is_srgb(texture, i)) {
      const Scaled linear = srgb_value(stored[i]);
      value[i] = pack({kF16, kSrgbFractionBits}, {linear.significand * kWhole, linear.exponent});
    } else if (texture.image.is_normalized) {
      value[i] = fraction_of(integer_of(element, stored[i]), greatest_of(element));
    } else if (element == Element{Kind::kFloat, 16}) {
      value[i] = widen(stored[i]);
    } else {
      value[i] = static_cast<uint32_t>(integer_of(element, stored[i]));
    }
  }
  return value;
}

Texel blend(const Descriptor& texture, const Footprint& footprint) {
  const Image& image = texture.image;
  Texel value = {};
  for (size_t i = 0; i < image.channels; ++i) {
    if (is_srgb(texture, i)) {
      value[i] =
          pack({kF16, kSrgbFractionBits}, sum_of(footprint, [&](const Tap& tap) { return srgb_value(tap.stored[i]); }));
    } else if (image.element.kind == Kind::kFloat) {
      value[i] = blend_floats(image.element.bits == 16 ? kF16 : kF32, footprint, i);
    } else {
      value[i] = blend_integers(image, footprint, i);
    }
  }
  return value;
}

Texel encode(const Image& image, const Texel& value) {
  Texel stored = {};
  for (size_t i = 0; i < image.channels; ++i)
    stored[i] = encode_channel(image, value[i]) & static_cast<uint32_t>(low_bits(image.element.bits));
  return stored;
}

Texel stored_border(const Descriptor& texture) {
  const Image& image = texture.image;
  const Texel& colour = texture.sampler.border;
  Texel stored = encode(image, colour);
  for (size_t i = 0; i < image.channels; ++i) {
    if (is_srgb(texture, i)) {
      stored[i] = encode_srgb(colour[i]);
    } else if (image.element.is_narrow_integer() && !image.is_normalized) {
      stored[i] = colour[i] & static_cast<uint32_t>(low_bits(image.element.bits));  // Chopped, where sust.p saturates.
    }
  }
  return stored;
}

}  // namespace ptxrun::texture
