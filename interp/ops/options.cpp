#include "interp/ops/options.h"

namespace ptxrun::ops {

HostLevel best_host_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return HostLevel::kAvx2;
#endif
  return HostLevel::kPortable;
}

}  // namespace ptxrun::ops
