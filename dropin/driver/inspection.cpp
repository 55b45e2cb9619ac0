#include "dropin/driver/inspection.h"

namespace ptxrun::dropin {

void inspect(const CUfunc_st& /*function*/, const KernelCall& /*call*/) {}

}  // namespace ptxrun::dropin
