#include "interp/ops/families.h"

namespace ptxrun::ops {

Family mbarrier_family() { return {}; }

}  // namespace ptxrun::ops
