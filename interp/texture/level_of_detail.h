// Which levels of a mipmap a lookup reads. A level of detail counts 256ths of a level.
#pragma once

#include "interp/texture/texture.h"

namespace ptxrun::texture {

using Floats = std::array<float, 3>;

/// Where tex and tex.base look: so low that no bias lifts it above the first level.
constexpr int32_t kBaseDetail = -32 * 256;

int32_t detail_of_level(float level);

/// How the coordinates change from one pixel to the next, across and down.
using Gradients = std::array<Floats, 2>;

int32_t detail_of_gradients(const Image& image, const Gradients& gradients);
/// The texture unit takes gradients only for plain lookups along one or two axes. For the others the driver makes up
/// neighbouring pixels, and the unit subtracts their coordinates again. Nothing if the result is not known.
std::optional<int32_t> detail_of_neighbours(const Image& image, const Floats& coordinates, const Gradients& gradients);

/// Applies the sampler's bias and clamps. The result is a whole level unless the sampler blends levels.
int32_t chosen_detail(const Descriptor& texture, int32_t detail);

}  // namespace ptxrun::texture
