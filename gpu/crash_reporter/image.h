#pragma once

#include <string_view>

namespace ptxrun {

/// The bytes of the library that preload.cpp builds. They are part of this program, so there is no file to find.
std::string_view crash_reporter_image();

}  // namespace ptxrun
