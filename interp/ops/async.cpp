#include "interp/ops/families.h"

namespace ptxrun::ops {

Family async_family() { return {}; }

}  // namespace ptxrun::ops
