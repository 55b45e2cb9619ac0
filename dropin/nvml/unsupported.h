#pragma once

namespace ptxrun::nvml {

/// The result of a call that has no answer here. Its caller cannot include nvml.h.
int unsupported();

}  // namespace ptxrun::nvml
