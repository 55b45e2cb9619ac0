#include "interp/ops/families.h"

namespace ptxrun::ops {

Family matrix_family() { return {}; }

}  // namespace ptxrun::ops
