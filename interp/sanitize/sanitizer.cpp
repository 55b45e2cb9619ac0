#include "interp/sanitize/sanitizer.h"

#include <algorithm>

namespace ptxrun::sanitize {

Sanitizer::Sanitizer(bool /*ends_program*/) {}

std::vector<machine::Observer*> Sanitizer::observers() const {
  std::vector<machine::Observer*> all(checks_.size());
  std::ranges::transform(checks_, all.begin(), [](const auto& check) { return check.get(); });
  return all;
}

}  // namespace ptxrun::sanitize
