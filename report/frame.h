#pragma once

#include <string_view>

namespace ptxrun::report {

/// The page without its data, as the build has assembled it from report/web.
std::string_view page_frame();

}  // namespace ptxrun::report
