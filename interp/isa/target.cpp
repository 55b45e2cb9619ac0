#include "interp/isa/target.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "support/text.h"

namespace ptxrun::isa {
namespace {

struct Generation {
  uint32_t sm;
  Version since;
};

constexpr auto kGenerations = std::to_array<Generation>({
    {10, 10}, {11, 10}, {12, 12}, {13, 12},  {20, 20},  {21, 20},  {30, 30},  {32, 40},  {35, 31},  {37, 41},  {50, 40},
    {52, 41}, {53, 42}, {60, 50}, {61, 50},  {62, 50},  {70, 60},  {72, 61},  {75, 63},  {80, 70},  {86, 71},  {87, 74},
    {88, 90}, {89, 78}, {90, 78}, {100, 86}, {101, 86}, {103, 88}, {107, 94}, {110, 90}, {120, 87}, {121, 88},
});

/// The last minor number of each major version.
constexpr std::array<uint32_t, 10> kLastMinor = {0, 5, 3, 2, 3, 1, 5, 8, 8, kNewestVersion % 10};

Architecture read_architecture(std::string_view text) {
  Architecture architecture;
  const char* const end = std::from_chars(text.begin(), text.end(), architecture.sm).ptr;
  if (end != text.end()) architecture.suffix = *end;
  return architecture;
}

}  // namespace

Architecture Architecture::as_now_named() const { return {sm == 101 ? 110 : sm, suffix}; }

std::optional<Version> parse_version(std::string_view text) {
  const auto [major_text, minor_text] = split_once(text, '.');
  const auto major = parse_number<uint32_t>(major_text);
  const auto minor = parse_number<uint32_t>(minor_text);
  if (!major || !minor || *major == 0) return std::nullopt;
  if (std::pair(*major, *minor) > std::pair(kNewestVersion / 10, kNewestVersion % 10)) return kNewestVersion + 1;
  if (*minor > kLastMinor[*major]) return std::nullopt;
  return *major * 10 + *minor;
}

std::string version_text(Version version) { return fmt::format("{}.{}", version / 10, version % 10); }

bool Architecture::includes(Architecture feature) const {
  if (feature.suffix == 0) return sm >= feature.sm;
  const uint32_t number = as_now_named().sm;
  if (feature.suffix == 'a') return suffix == 'a' && number == feature.sm;
  return suffix != 0 && number / 10 == feature.sm / 10 && number >= feature.sm;
}

std::string Architecture::name() const { return fmt::format("sm_{}{}", sm, suffix != 0 ? std::string(1, suffix) : ""); }

std::optional<Architecture> parse_architecture(std::string_view name) {
  const auto [prefix, number] = split_once(name, '_');
  const Architecture read = read_architecture(number);
  const bool suffix_exists =
      read.suffix == 0 || (read.suffix == 'a' && read.sm >= 90) || (read.suffix == 'f' && read.sm >= 100);
  if ((prefix != "sm" && prefix != "compute") || read.name().substr(3) != number || !suffix_exists ||
      std::ranges::find(kGenerations, read.sm, &Generation::sm) == kGenerations.end()) {
    return std::nullopt;
  }
  return read;
}

Version first_version_with(Architecture architecture) {
  const Version suffix_since = architecture.suffix == 'f' ? 88 : architecture.suffix == 'a' ? 80 : 0;
  return std::max(suffix_since, std::ranges::find(kGenerations, architecture.sm, &Generation::sm)->since);
}

Requirement::Requirement(std::string_view text) {
  const auto [version, architectures] = split_once(text, '/');
  if (version.starts_with('<')) {
    before_version_ = parse_version(version.substr(1)).value();
  } else if (!version.empty()) {
    from_version_ = parse_version(version).value();
  }
  if (architectures.starts_with('<')) {
    before_sm_ = read_architecture(architectures.substr(1)).sm;
  } else {
    for (const std::string_view each : split(architectures, ',')) architectures_.push_back(read_architecture(each));
  }
}

bool Requirement::is_within(Architecture architecture) const {
  return architectures_.empty() ||
         std::ranges::any_of(architectures_, [&](Architecture each) { return architecture.includes(each); });
}

std::optional<std::string> Requirement::unmet_by(const Target& target) const {
  if (!is_within(target.architecture)) {
    std::vector<std::string> names;
    names.reserve(architectures_.size());
    for (const Architecture each : architectures_) names.push_back(each.name() + (each.suffix == 0 ? " or later" : ""));
    return fmt::format("needs .target {}", fmt::join(names, " or "));
  }
  if (target.version < from_version_) return fmt::format("needs .version {} or later", version_text(from_version_));
  if (before_version_ != 0 && target.version >= before_version_) {
    return fmt::format("was removed in .version {}", version_text(before_version_));
  }
  if (before_sm_ != 0 && target.architecture.sm >= before_sm_) return fmt::format("was removed in sm_{}", before_sm_);
  return std::nullopt;
}

}  // namespace ptxrun::isa
