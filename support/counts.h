#pragma once

#include <cmath>
#include <cstdint>

#include "support/text.h"

namespace ptxrun {

/// A whole number as people write it in a flag or a variable: 1000000, 0xF4240, 1e6 or 2.5e9.
inline std::optional<uint64_t> parse_count(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return parse_number<uint64_t>(text.substr(2), 16);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.find_first_of("eE") == std::string_view::npos) return parse_number<uint64_t>(text);
  const double value = parse_number<double>(text).value_or(-1);
  if (!(value >= 0 && value < 0x1p64) || value != std::trunc(value)) return std::nullopt;
  return static_cast<uint64_t>(value);
}

}  // namespace ptxrun
