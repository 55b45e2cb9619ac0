#include "interp/ops/families.h"

namespace ptxrun::ops {

Family cluster_family() { return {}; }

}  // namespace ptxrun::ops
