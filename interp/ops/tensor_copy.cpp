#include "interp/ops/families.h"

namespace ptxrun::ops {

Family tensor_copy_family() { return {}; }

}  // namespace ptxrun::ops
