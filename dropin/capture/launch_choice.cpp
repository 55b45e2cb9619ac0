#include "dropin/capture/launch_choice.h"

#include <fmt/format.h>

#include <array>

#include "dropin/capture/kernel_names.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::capture {

LaunchChoice::LaunchChoice(const std::string& pattern, uint64_t skip, std::optional<uint64_t> most)
    : skip_(skip), most_(most) {
  const int error = regcomp(&pattern_, pattern.c_str(), REG_EXTENDED | REG_NOSUB);
  if (error == 0) return;
  std::array<char, 128> reason{};
  regerror(error, &pattern_, reason.data(), reason.size());
  throw BadInput(fmt::format("'{}' is not a regular expression: {}", pattern, reason.data()));
}

bool LaunchChoice::takes(const std::string& kernel) {
  const auto matches = [&](const std::string& name) { return regexec(&pattern_, name.c_str(), 0, nullptr, 0) == 0; };
  if (!matches(kernel) && !matches(demangled(kernel)) && !matches(short_name_of(kernel))) return false;
  ++matched_;
  return matched_ > skip_ && (!most_ || matched_ - skip_ <= *most_);
}

}  // namespace ptxrun::capture
