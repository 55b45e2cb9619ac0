#include "interp/launch/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/errors.h"

namespace ptxrun {

size_t ArrayRequest::choose_among(std::span<const std::string> names) const {
  if (names.empty()) throw BadInput("it holds no arrays");
  if (member.empty() && names.size() == 1) return 0;
  const auto found = std::ranges::find(names, member.empty() ? buffer : member);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  if (!member.empty())
    throw BadInput(fmt::format("it has no array '{}'; its arrays are: {}", member, fmt::join(names, ", ")));
  throw BadInput(fmt::format("it holds several arrays ({}); choose one with @FILE:NAME", fmt::join(names, ", ")));
}

}  // namespace ptxrun
