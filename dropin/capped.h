#pragma once

#include <cstddef>
#include <cstdint>

namespace ptxrun::dropin {

/// Saturates to 32 bits, so that a size beyond a limit stays beyond it.
inline uint32_t capped(size_t size) { return size < UINT32_MAX ? static_cast<uint32_t>(size) : UINT32_MAX; }

}  // namespace ptxrun::dropin
