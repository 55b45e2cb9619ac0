#include "interp/numerics/host_level.h"

namespace ptxrun::numerics {

HostLevel best_host_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
    return HostLevel::kAvx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return HostLevel::kAvx2;
#endif
  return HostLevel::kPortable;
}

}  // namespace ptxrun::numerics
