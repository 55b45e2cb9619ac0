#include "interp/isa/compilers.h"

#include <fmt/format.h>

#include "support/text.h"

namespace ptxrun::isa {

std::string format_as(CompilerRelease release) {
  return fmt::format("{}.{}", release.major_version, release.minor_version);
}

std::optional<CompilerRelease> parse_release(std::string_view text) {
  if (text.starts_with('V') || text.starts_with('v')) text.remove_prefix(1);
  const std::vector<std::string_view> parts = split(text, '.');
  const auto is_number = [](std::string_view part) { return parse_number<uint16_t>(part).has_value(); };
  if (parts.size() < 2 || parts.size() > 3 || !std::ranges::all_of(parts, is_number)) return std::nullopt;
  return CompilerRelease{parse_number<uint16_t>(parts[0]).value_or(0), parse_number<uint16_t>(parts[1]).value_or(0)};
}

}  // namespace ptxrun::isa
