#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>

namespace ptxrun::isa {

/// Whether `selector` ("b2", "h10", "b7654") suits an operand of a video instruction that works on 1, 2 or 4 lanes.
inline bool is_video_selector(std::string_view selector, uint32_t lanes, bool is_destination) {
  const char unit = selector.front();
  const std::string_view digits = selector.substr(1);
  const auto all_below = [&](uint32_t limit) {
    return std::ranges::all_of(digits, [&](char digit) { return static_cast<uint32_t>(digit - '0') < limit; });
  };
  if (lanes == 1) return digits.size() == 1 && ((unit == 'b' && all_below(4)) || (unit == 'h' && all_below(2)));
  if (unit != (lanes == 2 ? 'h' : 'b')) return false;
  if (!is_destination) return digits.size() == lanes && all_below(2 * lanes);
  return !digits.empty() && all_below(lanes) && std::ranges::adjacent_find(digits, std::less_equal()) == digits.end();
}

}  // namespace ptxrun::isa
