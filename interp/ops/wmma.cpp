#include "interp/ops/families.h"

namespace ptxrun::ops {

Family wmma_family() { return {}; }

}  // namespace ptxrun::ops
