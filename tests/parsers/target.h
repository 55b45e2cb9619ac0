#pragma once

#include <string_view>

namespace ptxrun::testing {

/// May refuse the input as the product does. Any other exception is a finding.
void try_input(std::string_view input);

}  // namespace ptxrun::testing
