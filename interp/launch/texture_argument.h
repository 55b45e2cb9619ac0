#pragma once

#include "interp/launch/launch.h"
#include "interp/launch/settings.h"

namespace ptxrun {

/// In the order of texture::AddressMode.
constexpr std::array<std::string_view, 4> kAddressModeNames = {"wrap", "clamp", "mirror", "border"};

/// The type of one channel, as `type=` takes it.
isa::Type type_of(texture::Element element);

// What `texture(BUFFER, SETTINGS)` and `surface(BUFFER, SETTINGS)` describe. They throw BadInput.
TextureArgument texture_of(const Launch& launch, size_t buffer, const Settings& settings);
TextureArgument surface_of(const Launch& launch, size_t buffer, const Settings& settings);

}  // namespace ptxrun
