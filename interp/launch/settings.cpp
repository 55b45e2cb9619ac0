#include "interp/launch/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {

Settings::Settings(std::span<const std::string_view> pairs) {
  for (const std::string_view pair : pairs) {
    const auto [key, value] = split_once(pair, '=');
    if (trim(value).empty()) throw BadInput(fmt::format("expected KEY=VALUE, not '{}'", trim(pair)));
    if (!values_.emplace(trim(key), trim(value)).second) throw BadInput(fmt::format("'{}' is given twice", trim(key)));
  }
}

void Settings::allow(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : values_) {
    if (!is_one_of(key, keys))
      throw BadInput(fmt::format("unknown key '{}'; the keys are {}", key, fmt::join(keys, ", ")));
  }
}

std::optional<std::string_view> Settings::text(std::string_view key) const {
  return has(key) ? std::optional(values_.at(key)) : std::nullopt;
}

std::vector<int64_t> Settings::numbers(std::string_view key) const {
  std::vector<int64_t> all;
  for (const std::string_view part : split(text(key).value_or(""), 'x')) {
    const auto parsed = parse_number<int64_t>(trim(part));
    if (!parsed) throw BadInput(fmt::format("'{}' takes whole numbers, as in 64 or 64x32", key));
    all.push_back(*parsed);
  }
  return all;
}

std::optional<int64_t> Settings::number(std::string_view key) const {
  const std::vector<int64_t> all = numbers(key);
  if (all.size() > 1) throw BadInput(fmt::format("'{}' takes one number", key));
  return all.empty() ? std::nullopt : std::optional(all.front());
}

std::optional<uint32_t> Settings::choice(std::string_view key, const std::vector<std::string_view>& choices) const {
  if (!has(key)) return std::nullopt;
  const auto found = std::ranges::find(choices, values_.at(key));
  if (found == choices.end()) throw BadInput(fmt::format("'{}' is one of {}", key, fmt::join(choices, ", ")));
  return static_cast<uint32_t>(found - choices.begin());
}

}  // namespace ptxrun
