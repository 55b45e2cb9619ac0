#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {

std::vector<RecordedCase> texture_cases() { return {}; }

}  // namespace ptxrun::testing
