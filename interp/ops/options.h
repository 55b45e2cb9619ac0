#pragma once

#include <cstdint>

namespace ptxrun::ops {

/// How the host computes lanewise instructions. Every level gives the same bits.
enum class HostLevel : uint8_t {
  kReference,  ///< One thread at a time, and floats in integer arithmetic.
  kPortable,   ///< Whatever vectors the compiler's default target has.
  kAvx2,
};

HostLevel best_host_level();

struct Options {
  HostLevel host_level = best_host_level();
};

}  // namespace ptxrun::ops
