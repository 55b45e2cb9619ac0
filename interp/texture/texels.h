// The values of texels: reading them, blending them, and writing them.
#pragma once

#include "interp/texture/texture.h"

namespace ptxrun::texture {

/// Weights, and positions within a texel or between levels, count 256ths.
constexpr int kFractionBits = 8;
constexpr int32_t kWhole = 1 << kFractionBits;

/// One texel that a filter reads, and its weight.
struct Tap {
  Texel stored = {};  ///< Each channel as it lies in memory.
  int32_t weight = 0;
  /// Its weight was not zero before rounding. A NaN or infinity spreads from such a texel.
  bool is_touched = false;
};

/// Two by two texels: x runs fastest.
using Quad = std::array<Tap, 4>;
/// By level, then by slice. The weights add up to kWhole.
using Footprint = std::array<std::array<Quad, 2>, 2>;

Texel load_texel(const Image& image, const std::byte* from);
void store_texel(const Image& image, std::byte* to, const Texel& stored);

/// What a kernel sees of one stored texel. Channels that the image lacks are zero, alpha too.
Texel decode(const Descriptor& texture, const Texel& stored);
Texel blend(const Descriptor& texture, const Footprint& footprint);

/// What sust.p stores.
Texel encode(const Image& image, const Texel& value);
/// The hardware filters the border colour as a texel of the image's own format.
Texel stored_border(const Descriptor& texture);

}  // namespace ptxrun::texture
