#pragma once

#include <string_view>

namespace ptxrun::dropin {

constexpr std::string_view kHowToLinkTheRuntime =
    "Clean its build and rebuild it under `ptxrun exec`, as in `ptxrun exec -- make clean all`";

}  // namespace ptxrun::dropin
