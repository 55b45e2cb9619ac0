#include "interp/ops/families.h"

namespace ptxrun::ops {

Family wgmma_family() { return {}; }

}  // namespace ptxrun::ops
