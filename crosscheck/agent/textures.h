// The texture and surface objects of a launch. These throw Unchecked.
#pragma once

#include <map>

#include "interp/ir/program.h"
#include "interp/texture/texture.h"

namespace ptxrun::agent {

/// The kind of each handle that these instructions use, by the number of its parameter and its offset there.
using TextureParameters = std::map<std::pair<size_t, size_t>, texture::Descriptor::Kind>;
/// A GPU's handles are small numbers, so only the kernel's code can tell them from its other arguments.
TextureParameters texture_parameters_of(const ir::Function& kernel, std::span<const ir::Instruction* const> uses);

/// Nothing for a handle of no object. The address of an array is its CUarray or CUmipmappedArray.
std::optional<texture::Descriptor> descriptor_of(uint64_t handle, texture::Descriptor::Kind kind);
Bytes download_array(const texture::Descriptor& array);

}  // namespace ptxrun::agent
