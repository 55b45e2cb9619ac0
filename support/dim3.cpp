#include "support/dim3.h"

#include <fmt/format.h>

namespace ptxrun {

std::string coordinates(Dim3 position) { return fmt::format("({},{},{})", position.x, position.y, position.z); }

}  // namespace ptxrun
