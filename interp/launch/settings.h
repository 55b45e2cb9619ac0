#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace ptxrun {

/// The `key=value` part of an argument such as `tensormap(...)`. Whatever is wrong with it throws BadInput.
class Settings {
 public:
  explicit Settings(std::span<const std::string_view> pairs);

  /// Refuses any other key.
  void allow(std::initializer_list<std::string_view> keys) const;

  bool has(std::string_view key) const { return values_.contains(key); }
  std::optional<std::string_view> text(std::string_view key) const;
  /// Written as `64x32`; empty if the key is left out.
  std::vector<int64_t> numbers(std::string_view key) const;
  std::optional<int64_t> number(std::string_view key) const;
  /// The index of the value in `choices`.
  std::optional<uint32_t> choice(std::string_view key, const std::vector<std::string_view>& choices) const;

 private:
  std::map<std::string_view, std::string_view> values_;
};

}  // namespace ptxrun
